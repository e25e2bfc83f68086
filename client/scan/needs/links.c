#include "client/scan/needs/links.h"

#include "core/nvidia/libraries.h"

#include <string.h>

#define DRIVER_LIBRARY "libcuda.so.1"

struct search {
    struct package *package;
    struct pool *pool;
    const struct object *root;
    struct links links;
    LIST(const struct object *) queue;
    struct table *by_name; /* the loader takes a library that it has loaded for any of its names */
    const void
        *owner; /* of its keys in that table: the companion's row while preloading, else NULL */
    const struct trait *preloader; /* whose libraries were loaded before the root; or NULL */
};

/* What nearly every file is linked to. */
static bool is_c_runtime(const char *name)
{
    return trait_matches(
        "ld-linux* libc.so* libm.so* libdl.so* librt.so* libz.so* libpthread* libstdc++* "
        "libgcc_s* libgomp* libutil.so* libpython*",
        name);
}

/* The row of the other package that has this library for its extensions; or NULL. */
static const struct trait *exporter_of(const struct search *search, const char *name)
{
    if (search->owner || search->root->binary->type == TYPE_PROGRAM)
        return NULL;
    EACH_TRAIT (row, EXPORTS)
        if (trait_matches(row->value, name) && package_trait(search->package, EXPORTS) != row)
            return row;
    return NULL;
}

/* Some names stayed the same from CUDA 12 to 13, and an environment can have both. */
static struct object search_environment(const struct package *package, const struct object *from,
                                        const char *name)
{
    struct object found = {0};
    int toolkit = from->binary->code.toolkit;
    EACH (folder, package->environment->library_folders) {
        struct object candidate = loader_search_folder(package->system, from, *folder, name);
        int own = candidate.node ? candidate.binary->code.toolkit : 0;
        if (candidate.node && (!found.node || CUDA_MAJOR(own) == CUDA_MAJOR(toolkit)))
            found = candidate;
        if (candidate.node && (!own || !toolkit || CUDA_MAJOR(own) == CUDA_MAJOR(toolkit)))
            break;
    }
    return found;
}

/* A package loads its own libraries by hand, and a folder comes with a script that sets the path.
 */
static struct object search_package(const struct package *package, const struct object *from,
                                    const char *name)
{
    const struct object *own = package_find_library(package, from, name);
    struct object found =
        own && (own->binary->health || own->binary->machine == from->binary->machine)
            ? *own
            : (struct object){0};
    found.loader = from;
    return found;
}

static struct object find(const struct package *package, const struct object *from,
                          const char *name)
{
    bool is_elf = from->binary->format == FORMAT_ELF;
    struct object found =
        is_elf ? loader_search_paths(package->system, from, name) : (struct object){0};
    if (!found.node && package->name)
        found = search_package(package, from, name);
    if (!found.node && package->environment)
        found = search_environment(package, from, name);
    if (!found.node && is_elf)
        found = loader_search_system(package->system, from, name);
    return found.node ? found : search_package(package, from, name);
}

struct object links_find_by_name(struct package *package, const char *name)
{
    const struct system *system = package->system;
    const char *homes[] = {system_variable(system, "CUDA_PATH"),
                           system_variable(system, "CUDA_HOME"), "/usr/local/cuda"};
    struct object found = {0};
    if (!package->files.count)
        return found;

    /* The package may ask from any of its files, so no run path can be counted on. */
    struct binary plain = {.format = FORMAT_ELF};
    EACH (file, package->files)
        plain.machine = file->binary->code.image_count && !file->binary->type
                            ? file->binary->machine
                            : plain.machine;
    struct object asker = {.folder = system->here, .binary = &plain};
    found = search_environment(package, &asker, name);
    if (!found.node)
        found = find(package, &asker, name);
    for (size_t i = 0; i < COUNT(homes) && !found.node; i++)
        if (homes[i])
            found = loader_search_folder(system, &asker,
                                         tree_find(system_find(system, homes[i]), "lib64"), name);
    found.loader = NULL;
    return found;
}

static const struct object *find_loaded(const struct search *search, const char *name)
{
    const struct object *own = table_get(search->by_name, search->owner, name);
    const struct object *preloaded =
        search->preloader
            ? table_get(&search->package->environment->preloaded, search->preloader, name)
            : NULL;
    return own ? own : preloaded;
}

static const struct object *enqueue(struct search *search, struct object object, const char *name)
{
    const struct object *kept = table_get(&search->links.loaded, object.node, NULL);
    if (!kept && (kept = POOL_KEEP(search->pool, object))) {
        table_add(search->pool, &search->links.loaded, object.node, NULL, kept);
        APPEND(search->pool, search->queue, kept);
    }
    if (name)
        table_add(search->pool, search->by_name, search->owner, name, kept);
    if (object.binary->soname)
        table_add(search->pool, search->by_name, search->owner, object.binary->soname, kept);
    return kept;
}

static void reach(struct search *search, struct object found, const char *name,
                  const struct trait *row)
{
    if (!found.node)
        return;
    bool is_new = !table_get(&search->links.loaded, found.node, NULL);
    if (!search->owner)
        package_use(search->package, &found);
    struct link link = {name, enqueue(search, found, name), row};
    if (is_new && link.object &&
        (found.binary->code.image_count || nvidia_library(path_name(name))))
        APPEND(search->pool, search->links.libraries, link);
}

/* Since version 8, libcudnn only opens the libraries beside it that have the kernels. */
static void reach_cudnn_kernels(struct search *search, const struct object *cudnn)
{
    static const char *const parts[] = {"_ops", "_ops_infer"};
    const char *name = path_name(cudnn->path), *ending = name;
    if (!text_skip(&ending, "libcudnn.") && !text_skip(&ending, "cudnn6"))
        return;
    ending--;
    for (size_t i = 0; i < COUNT(parts); i++) {
        const char *part =
            pool_print(search->pool, "%.*s%s%s", (int)(ending - name), name, parts[i], ending);
        reach(search, loader_search_folder(search->package->system, cudnn, cudnn->folder, part),
              part, NULL);
    }
}

/* The toolkit's stub has the driver's functions, but could not so much as open a device. */
static void look_for_stub(struct search *search, const struct object *from)
{
    struct object found = loader_search_paths(search->package->system, from, DRIVER_LIBRARY);
    if (found.node && found.is_from_run_path && !found.binary->damage &&
        !found.binary->module_count && !found.binary->opens_files) {
        package_use(search->package, &found);
        search->links.stub = POOL_KEEP(search->pool, found);
    }
}

static void reach_needed(struct search *search, const struct object *from, const char *name)
{
    const struct nvidia_library *known = nvidia_library(name);
    const struct trait *exporter = exporter_of(search, name);
    if (strcmp(name, DRIVER_LIBRARY) == 0 && !search->owner)
        look_for_stub(search, from);
    if (exporter)
        search->links.companion = exporter;
    if ((known && known->use == USE_DRIVER) || is_c_runtime(name) ||
        (exporter && !name_mentions_cuda(name)))
        return;

    const struct object *loaded = find_loaded(search, name);
    struct object found = loaded ? *loaded : find(search->package, from, name);
    bool is_unseen = !found.node && strstr(name, ".so");
    if ((is_unseen || (found.node && found.binary->format == FORMAT_FOREIGN)) &&
        !search->links.unseen)
        search->links.unseen = name;
    if (is_unseen && (known || exporter) && search->package->environment &&
        table_add(search->pool, &search->links.loaded, NULL, name, name))
        APPEND(search->pool, search->links.libraries, ((struct link){.name = name}));

    /* A companion is a build of its own. It speaks for an extension only if that has no kernels. */
    if (!exporter || !search->root->binary->code.image_count)
        reach(search, found, name, NULL);
}

/* Breadth first, as the loader goes. */
static void follow_queue(struct search *search, size_t first)
{
    for (size_t i = first; i < search->queue.count; i++) {
        const struct object *object = search->queue.items[i];
        EACH (name, object->binary->needed)
            reach_needed(search, object, *name);
        reach_cudnn_kernels(search, object);
    }
}

/* An extension inherits the RPATH of the Python that opens it, as conda's have one. */
static struct object as_loaded(const struct package *package, struct object file)
{
    const struct environment *environment = package->environment;
    if (environment && environment->interpreter.node && file.binary->type == TYPE_LIBRARY &&
        !file.loader)
        file.loader = &environment->interpreter;
    return file;
}

/* Works out, once for each environment, what a companion has loaded by the time its extensions
 * come. */
static void preload(struct package *package, const struct trait *exporter)
{
    struct environment *environment = package->environment;
    struct package nobody = {.system = package->system, .environment = environment};
    struct search search = {&nobody, package->system->pool, .by_name = &environment->preloaded,
                            .owner = exporter};
    if (!table_add(search.pool, search.by_name, exporter, NULL, exporter))
        return;
    EACH_TRAIT (row, LOADS_FIRST) {
        const char *files = strcmp(row->packages, exporter->packages) == 0 ? row->value : "";
        for (struct word path; trait_next_word(&files, &path);) {
            struct node *site = environment_site_with(environment, path.text);
            struct object file =
                site ? loader_open(package->system, site, path.text) : (struct object){0};
            size_t first = search.queue.count;
            if (file.node)
                enqueue(&search, as_loaded(package, file), path_name(file.path));
            follow_queue(&search, first);
        }
    }
}

/* What LD_PRELOAD names is there first, and is taken for any library of its name. */
static void add_forced_libraries(struct search *search)
{
    struct system *system = search->package->system;
    const struct object *program = search->root->loader ? search->root->loader : search->root;
    const char *names = system_variable(system, "LD_PRELOAD");
    for (size_t length; names && *(names += strspn(names, " :")); names += length) {
        length = strcspn(names, " :");
        const char *name = pool_print(search->pool, "%.*s", (int)length, names);
        struct object found = loader_search_paths(system, program, name);
        if (!found.node)
            found = loader_search_system(system, program, name);
        if (found.node)
            table_add(search->pool, search->by_name, NULL,
                      found.binary->soname ? found.binary->soname : name,
                      POOL_KEEP(search->pool, found));
    }
}

/* The row of the package that is imported before this file is loaded; or NULL. */
static const struct trait *find_preloader(const struct search *search)
{
    const struct package *package = search->package;
    const struct trait *picks = package_trait(package, PICKS_FILE_FOR);
    EACH (name, search->root->binary->needed)
        if (exporter_of(search, *name))
            return exporter_of(search, *name);
    EACH_TRAIT (row, EXPORTS)
        if (row == package->required || (picks && trait_matches(row->packages, picks->value)))
            return row;
    return NULL;
}

static void reach_opened(struct search *search, const struct trait *row)
{
    const char *names = row->value;
    struct object found = {0};
    for (struct word word; !found.node && trait_next_word(&names, &word);) {
        char *major = strstr(word.text, "MAJOR");
        if (major)
            text_set(major, strlen("MAJOR"), "%d", CUDA_MAJOR(search->root->binary->code.toolkit));
        found = links_find_by_name(search->package, word.text);
        reach(search, found, pool_print(search->pool, "%s", word.text), row);
    }
}

struct links links_follow(struct package *package, const struct object *from,
                          const text_list *named)
{
    struct search search = {package, package->system->pool, .by_name = &(struct table){0}};
    search.root = enqueue(&search, as_loaded(package, *from), NULL);
    if (!search.root)
        return search.links;
    bool has_kernels = from->binary->code.image_count;

    add_forced_libraries(&search);
    search.preloader = package->environment ? find_preloader(&search) : NULL;
    if (search.preloader)
        preload(package, search.preloader);
    EACH (row, package->traits)
        if ((*row)->kind == OPENS && package->environment && has_kernels)
            reach_opened(&search, *row);
    for (size_t i = 0; named && i < named->count; i++)
        if (!is_c_runtime(named->items[i]) && !has_prefix(path_name(named->items[i]), "libcuda.so"))
            reach(&search, find(package, search.root, named->items[i]), named->items[i], NULL);
    follow_queue(&search, 0);

    /* The CUDA runtime opens the driver by name, from whichever file it is in. */
    const struct object *runtime = has_kernels ? search.root : NULL;
    EACH (link, search.links.libraries)
        if (link->object && nvidia_runtime_version(link->name))
            runtime = link->object;
    if (runtime && from->binary->format == FORMAT_ELF)
        look_for_stub(&search, runtime);
    return search.links;
}
