#include "client/scan/packages/link.h"

#include "client/scan/packages/environment.h"
#include "host/loader.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

struct search {
    struct package *package;
    struct links *links;
    unsigned visit;
    bool has_kernels;
    LIST(struct entry) reached;
};

/* From the site or the prefix that it is under. */
static const char *shorten(const struct environment *environment, const char *path)
{
    for (size_t i = 0; environment && i <= environment->sites.count; i++) {
        const char *root =
            i < environment->sites.count ? environment->sites.items[i] : environment->prefix;
        if (root && has_prefix(path, root) && path[strlen(root)] == '/')
            return path + strlen(root) + 1;
    }
    return path;
}

static bool try_folder(struct package *package, const char *folder, const char *name,
                       struct entry *found)
{
    char path[PATH_MAX], real[PATH_MAX];
    TEXT_SET(path, "%s/%s", folder, name);
    if (!disk_has_file(path) || !realpath(folder, real))
        return false;
    found->location = pool_print(&package->scan->pool, "%s/%s", real, name);
    found->path = shorten(package->environment, found->location);
    found->binary = package_read_outside(package, found->location, found->path);
    return found->binary != NULL;
}

/* With an `origin`, only the folders of a run path that start from that file; else the others. */
static bool try_folders(struct package *package, const char *folders, const char *origin,
                        const char *name, struct entry *found)
{
    for (char entry[PATH_MAX], folder[PATH_MAX]; next_folder(&folders, entry);) {
        const char *rest = entry;
        bool is_relative = text_skip(&rest, "$ORIGIN") || text_skip(&rest, "${ORIGIN}");
        if (is_relative != (origin != NULL))
            continue;
        if (origin)
            TEXT_SET(folder, "%.*s.%s", (int)(path_name(origin) - origin), origin, rest);
        if (try_folder(package, origin ? folder : entry, name, found))
            return true;
    }
    return false;
}

/* Some names stayed the same from CUDA 12 to 13, and an environment can have both. */
static bool try_environment(struct package *package, const char *name, int toolkit,
                            struct entry *found)
{
    const text_list *folders = &package->environment->library_folders;
    for (size_t i = 0; i < folders->count; i++) {
        struct entry candidate = {0};
        if (!try_folder(package, folders->items[i], name, &candidate))
            continue;
        int own = candidate.binary->code.toolkit;
        if (!found->binary || CUDA_MAJOR(own) == CUDA_MAJOR(toolkit))
            *found = candidate;
        if (!own || !toolkit || CUDA_MAJOR(own) == CUDA_MAJOR(toolkit))
            break;
    }
    return found->binary != NULL;
}

struct system_search {
    struct package *package;
    struct entry *found;
};

static bool try_system_path(const char *path, void *context)
{
    struct system_search *search = context;
    const char *folder = path_folder(&search->package->scan->pool, path);
    return try_folder(search->package, folder, path_name(path), search->found);
}

static bool try_system(struct package *package, const char *name, struct entry *found)
{
    return loader_search(name, secure_getenv(PATH_VARIABLE), try_system_path,
                         &(struct system_search){package, found});
}

/* Where a package has several of one name, the one beside the file that needs it. */
static bool try_package(const struct package *package, const struct entry *from, const char *name,
                        struct entry *found)
{
    size_t folder_length = (size_t)(path_name(from->path) - from->path);
    for (size_t i = 0; i < package->entries.count; i++) {
        const struct entry *entry = &package->entries.items[i];
        if (entry->binary && strcasecmp(path_name(entry->path), name) == 0 &&
            (!found->binary || strncmp(entry->path, from->path, folder_length) == 0))
            *found = *entry;
    }
    return found->binary != NULL;
}

static bool is_torchs(const char *name)
{
    return has_prefix(name, "libtorch.") || has_prefix(name, "libtorch_c") ||
           has_prefix(name, "libtorch_python.") || has_prefix(name, "libc10");
}

static bool is_torchs_for_cuda(const char *name)
{
    return has_prefix(name, "libtorch_cuda") || has_prefix(name, "libc10_cuda");
}

/* What nearly every file is linked to. */
static bool is_c_runtime(const char *name)
{
    static const char *const stems[] = {"ld-",      "libc.",   "libm.",      "libdl.",
                                        "librt.",   "libz.",   "libpthread", "libstdc++",
                                        "libgcc_s", "libgomp", "libutil.",   "libpython"};
    for (size_t i = 0; i < COUNT(stems); i++)
        if (has_prefix(name, stems[i]))
            return true;
    return false;
}

static struct entry find(const struct search *search, const struct entry *from, const char *name)
{
    struct package *package = search->package;
    struct entry found = {0};
    if (strchr(name, '/') || try_package(package, from, name, &found))
        return found;

    /* A file that is not installed is judged on its own code, if it has any. */
    if (!from->location || (!package->environment && search->has_kernels))
        return found;
    const char *run_path = from->binary->run_path;
    bool may_be_anywhere = package->environment && (known_library(name) || is_torchs(name));

    /* A run path's fixed folders are the builder's, and come too late: by the time an extension
     * loads, PyTorch has loaded the environment's libraries of the same names. */
    if (try_folders(package, run_path, from->location, name, &found) ||
        (package->environment && !is_c_runtime(name) &&
         try_environment(package, name, from->binary->code.toolkit, &found)) ||
        try_folders(package, run_path, NULL, name, &found))
        return found;
    if (may_be_anywhere)
        try_system(package, name, &found);
    return found;
}

struct entry link_find_by_name(struct package *package, const char *name)
{
    const char *homes[] = {secure_getenv("CUDA_PATH"), secure_getenv("CUDA_HOME"),
                           "/usr/local/cuda"};
    struct entry found = {0};
    if (try_environment(package, name, 0, &found) || try_system(package, name, &found))
        return found;
    for (size_t i = 0; i < COUNT(homes) && !found.binary; i++)
        if (homes[i])
            try_folder(package, pool_print(&package->scan->pool, "%s/lib64", homes[i]), name,
                       &found);
    return found;
}

static void reach(struct search *search, struct entry entry)
{
    struct pool *pool = &search->package->scan->pool;
    if (!entry.binary || entry.binary->visit == search->visit)
        return;
    entry.binary->visit = search->visit;
    APPEND(pool, search->reached, entry);
    if (!entry.binary->code.image_count)
        return;

    const struct known_library *known = known_library(path_name(entry.path));
    if (known && known->use == USE_KERNELS) {
        struct library library = {pool_clean(pool, entry.path), known->title, entry.binary->code};
        APPEND(pool, search->links->libraries, library);
    } else if (!known && entry.binary->holder != search->package->serial) {
        APPEND(pool, search->links->borrowed, entry);
    }
}

/* Since version 8, libcudnn only opens the libraries beside it that have the kernels. */
static void reach_cudnn_kernels(struct search *search, const struct entry *cudnn)
{
    static const char *const parts[] = {"_ops", "_ops_infer"};
    const char *name = path_name(cudnn->path), *ending = name;
    if (!text_skip(&ending, "libcudnn.") && !text_skip(&ending, "cudnn6"))
        return;
    ending--;

    struct pool *pool = &search->package->scan->pool;
    for (size_t i = 0; i < COUNT(parts); i++) {
        const char *part =
            pool_print(pool, "%.*s%s%s", (int)(ending - name), name, parts[i], ending);
        struct entry found = {0};
        if (!try_package(search->package, cudnn, part, &found) && cudnn->location)
            try_folder(search->package, path_folder(pool, cudnn->location), part, &found);
        reach(search, found);
    }
}

static void reach_needed(struct search *search, const struct entry *from, const char *name)
{
    struct package *package = search->package;
    const struct known_library *known = known_library(name);
    if (known && known->use == USE_DRIVER)
        return;

    /* PyTorch is a build of its own. It speaks for an extension only if that has no kernels, yet
     * calls into its CUDA libraries. */
    bool is_foreign_torch = is_torchs(name) && !(package->known->traits & IS_TORCH);
    package->extends_torch |= is_foreign_torch;
    if (is_foreign_torch && !is_torchs_for_cuda(name))
        return;

    struct entry found = find(search, from, name);
    bool is_vital = (known || is_torchs_for_cuda(name)) && strstr(name, ".so");
    if (!found.binary && is_vital && package->environment && !search->links->missing)
        search->links->missing = pool_clean(&package->scan->pool, name);
    if (!is_foreign_torch || !search->has_kernels)
        reach(search, found);
}

static void reach_opened_by_name(struct search *search, int toolkit)
{
    struct package *package = search->package;
    struct word name;
    TEXT_SET(name.text, "libcublas.so.%d", CUDA_MAJOR(toolkit));
    if (package->known->traits & OPENS_CUBLAS)
        reach(search, link_find_by_name(package, name.text));
    if (!(package->known->traits & OPENS_CUDNN))
        return;
    struct entry cudnn = link_find_by_name(package, "libcudnn.so.9");
    reach(search, cudnn.binary ? cudnn : link_find_by_name(package, "libcudnn.so.8"));
}

void link_follow(struct package *package, const struct entry *from, struct links *links)
{
    struct search search = {package, links, ++package->scan->serial,
                            .has_kernels = from->binary->code.image_count > 0};
    from->binary->visit = search.visit;
    APPEND(&package->scan->pool, search.reached, *from);
    if (package->environment && search.has_kernels)
        reach_opened_by_name(&search, from->binary->code.toolkit);

    for (size_t i = 0; i < search.reached.count; i++) {
        struct entry entry = search.reached.items[i];
        for (size_t j = 0; j < entry.binary->needed.count; j++)
            reach_needed(&search, &entry, entry.binary->needed.items[j]);
        reach_cudnn_kernels(&search, &entry);
    }
}

static bool exists(const char *path, void *context)
{
    (void)context;
    return disk_has_file(path);
}

bool link_leads_out_of_sight(struct package *package, const struct entry *from)
{
    for (size_t i = 0; i < from->binary->needed.count; i++) {
        const char *name = from->binary->needed.items[i];
        if (strstr(name, ".so") && !is_c_runtime(name) && !is_torchs(name) &&
            !find(&(struct search){.package = package}, from, name).binary &&
            !loader_search(name, secure_getenv(PATH_VARIABLE), exists, NULL))
            return true;
    }
    return false;
}
