#include "host/loader.h"

#include "core/util/text.h"
#include "host/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define CACHE_MAGIC  "glibc-ld.so.cache1.1"
#define DEFAULT_PATH "/lib/" MULTIARCH ":/usr/lib/" MULTIARCH ":/lib64:/usr/lib64:/lib:/usr/lib"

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

static bool try_cache_entries(const char *cache, size_t size, const struct search *search)
{
    struct cache_header header;
    struct cache_entry entry;
    if (size < sizeof header)
        return false;
    memcpy(&header, cache, sizeof header);

    for (size_t i = 0; i < header.entry_count && i < (size - sizeof header) / sizeof entry; i++) {
        memcpy(&entry, cache + sizeof header + i * sizeof entry, sizeof entry);
        if (entry.name < size && entry.path < size &&
            strcmp(cache + entry.name, search->name) == 0 &&
            search->take(cache + entry.path, search->context))
            return true;
    }
    return false;
}

static bool try_cache(const struct search *search)
{
    size_t size;
    char *file = file_read_all(AT_FDCWD, "/etc/ld.so.cache", MAX_CACHE_BYTES, &size);
    /* Before glibc 2.32, a table in an older format comes first. */
    const char *cache = file ? memmem(file, size, CACHE_MAGIC, strlen(CACHE_MAGIC)) : NULL;
    bool found = cache && try_cache_entries(cache, size - (size_t)(cache - file), search);
    free(file);
    return found;
}

char *loader_library_path(void)
{
    size_t length = 0;
    int fd = getauxval(AT_SECURE) ? -1 : open("/proc/self/environ", O_RDONLY | O_CLOEXEC);
    char *variables = fd < 0 ? NULL : file_read_rest(fd, SIZE_MAX / 4, &length);
    if (fd >= 0)
        close(fd);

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
           try_folders(DEFAULT_PATH, &search);
}
