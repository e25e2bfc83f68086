#include "host/loader.h"

#include "core/util/text.h"
#include "host/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define CACHE_MAGIC "glibc-ld.so.cache1.1"

/* /etc/ld.so.cache. Names and paths are offsets from the header. */
struct cache_header {
    char magic[sizeof CACHE_MAGIC - 1];
    uint32_t entry_count;
    uint32_t unused[6];
};

struct cache_entry {
    int32_t flags;
    uint32_t name, path, unused[3];
};

enum {
    MAX_CACHE_BYTES = 16 * 1024 * 1024
};

struct search {
    const char *name;
    path_taker *take;
    void *context;
};

bool next_folder(const char **list, char folder[PATH_MAX])
{
    const char *entry = *list;
    if (!entry || !*entry)
        return false;
    int length = (int)strcspn(entry, ":");
    text_set(folder, PATH_MAX, "%.*s", length ? length : 1, length ? entry : ".");
    *list = !entry[length] ? NULL : entry[length + 1] ? entry + length + 1 : ".";
    return true;
}

static bool try_folders(const char *folders, const struct search *search)
{
    for (char path[PATH_MAX]; next_folder(&folders, path);) {
        TEXT_APPEND(path, "/%s", search->name);
        if (search->take(path, search->context))
            return true;
    }
    return false;
}

bool loader_search_cache(const char *file, size_t file_size, const char *name, path_taker *take,
                         void *context)
{
    /* Before glibc 2.32, a table in an older format comes first. */
    const char *cache = memmem(file, file_size, CACHE_MAGIC, strlen(CACHE_MAGIC));
    size_t size = cache ? file_size - (size_t)(cache - file) : 0;
    struct cache_header header;
    struct cache_entry entry;
    if (size < sizeof header)
        return false;
    memcpy(&header, cache, sizeof header);

    for (size_t i = 0; i < header.entry_count && i < (size - sizeof header) / sizeof entry; i++) {
        memcpy(&entry, cache + sizeof header + i * sizeof entry, sizeof entry);
        if (entry.name < size && entry.path < size && strcmp(cache + entry.name, name) == 0 &&
            take(cache + entry.path, context))
            return true;
    }
    return false;
}

static bool try_cache(const struct search *search)
{
    size_t size;
    char *file = file_read_all(AT_FDCWD, LOADER_CACHE, MAX_CACHE_BYTES, &size);
    bool found =
        file && loader_search_cache(file, size, search->name, search->take, search->context);
    free(file);
    return found;
}

const char *loader_cpu_levels(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vl"))
        return "x86-64-v4:x86-64-v3:x86-64-v2";
    if (__builtin_cpu_supports("avx2"))
        return "x86-64-v3:x86-64-v2";
    if (__builtin_cpu_supports("sse4.2"))
        return "x86-64-v2";
#endif
    return "";
}

char *loader_library_path(void)
{
    size_t length = 0;
    int fd = getauxval(AT_SECURE) ? -1 : open("/proc/self/environ", O_RDONLY | O_CLOEXEC);
    char *variables = fd < 0 ? NULL : file_read_rest(fd, SIZE_MAX / 4, &length);
    bool lacks_memory = fd >= 0 && !variables && errno == ENOMEM;
    if (fd >= 0)
        close(fd);
    if (lacks_memory)
        return NULL;

    /* setproctitle() blanks them to make room, which leaves only today's value to go by. */
    bool is_intact = variables && !memmem(variables, length, "\0\0", 2);
    const char *value = is_intact ? NULL : secure_getenv(PATH_VARIABLE);
    for (size_t at = 0; is_intact && at < length; at += strlen(variables + at) + 1)
        if (strncmp(variables + at, PATH_VARIABLE "=", sizeof PATH_VARIABLE) == 0)
            value = variables + at + sizeof PATH_VARIABLE;
    char *path = strdup(value ? value : "");
    free(variables);
    return path;
}

bool loader_search(const char *name, const char *library_path, path_taker *take, void *context)
{
    struct search search = {name, take, context};
    return try_folders(library_path, &search) || try_cache(&search) ||
           try_folders(LOADER_DEFAULT_PATH, &search);
}
