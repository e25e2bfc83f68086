#include "client/scan/needs/assemble.h"

#include "client/scan/needs/backend.h"
#include "client/scan/needs/classes.h"
#include "client/scan/needs/compilers.h"
#include "client/scan/packages/stated_version.h"
#include "core/nvidia/libraries.h"

#include <string.h>

struct assembler {
    struct pool *pool;
    struct parts parts;
    need_list needs;
    enum need_place next_place;
};

static void add(struct assembler *assembler, struct need need)
{
    need.place = assembler->next_place;
    APPEND(assembler->pool, assembler->needs, need);
    assembler->next_place = IN_SAME_OPTION;
}

static void add_choice(struct assembler *assembler, struct need need)
{
    assembler->next_place = STARTS_CHOICE;
    add(assembler, need);
}

static struct code with_toolkit(struct code code)
{
    if (!code.toolkit && code.image_count)
        code_infer_toolkit(&code);
    return code;
}

static void add_library(struct assembler *assembler, struct need need, const struct link *link)
{
    const struct nvidia_library *known = nvidia_library(path_name(link->name));
    need.kind = NEED_LIBRARY;
    need.rule = link->row ? RULE_ROW : RULE_LINKED;
    need.row = link->row;
    need.name = pool_clean(assembler->pool, link->name);
    need.title = known ? known->title : NULL;
    need.found = link->object ? pool_clean(assembler->pool, link->object->path) : NULL;
    if (link->object && link_has_to_fit(link)) {
        need.code = with_toolkit(link->object->binary->code);
        need.kernel_names = link->object->binary->kernel_names;
    }
    add(assembler, need);
}

static struct need companion_need(const struct assembler *assembler, const struct part *part)
{
    return (struct need){NEED_COMPANION,
                         OPTIONAL,
                         .rule = RULE_EXTENDS,
                         .origin = pool_clean(assembler->pool, part->file.path),
                         .name = assembler->parts.companion,
                         .code.toolkit = part->code.toolkit};
}

/* One file's needs: its kernels, its libraries, and whatever else it refuses to load without. */
static void add_option(struct assembler *assembler, const struct part *part,
                       const struct part *first)
{
    struct need need = {NEED_KERNELS, first->class, .rule = first->rule,
                        .origin = pool_clean(assembler->pool, part->file.path),
                        .code.toolkit = part->code.toolkit};
    struct need kernels = need;
    kernels.code = with_toolkit(part->code);
    kernels.kernel_names = part->file.binary->kernel_names;

    assembler->next_place = part == first ? STARTS_CHOICE : STARTS_OPTION;
    if (part->code.image_count)
        add(assembler, kernels);
    EACH (link, part->links.libraries)
        if (link_has_to_fit(link))
            add_library(assembler, need, link);
    if (assembler->next_place != IN_SAME_OPTION)
        add(assembler, kernels);
    EACH (link, part->links.libraries)
        if (!link_has_to_fit(link) && (!link->object || nvidia_library(path_name(link->name))))
            add_library(assembler, need, link);

    const struct trait *insists = package_trait(assembler->parts.package, INSISTS_ON_CUDA_OF);
    if (insists && assembler->parts.companion_cuda && part->code.toolkit)
        add(assembler,
            (struct need){NEED_COMPANION, need.class, .rule = RULE_ROW, .row = insists,
                          .origin = need.origin, .name = insists->value, .code = need.code});
    if (part->links.stub)
        add(assembler,
            (struct need){NEED_REAL_DRIVER, need.class, .rule = RULE_LINKED, .origin = need.origin,
                          .found = pool_clean(assembler->pool, part->links.stub->path)});
}

static void add_parts(struct assembler *assembler, enum rule rule)
{
    const struct part *first = NULL;
    EACH (part, assembler->parts.list) {
        first = part->is_alternative && first ? first : part;
        if (first->is_listed && first->rule == rule)
            add_option(assembler, part, first);
    }
}

static struct need damage_need(struct pool *pool, const struct object *damaged)
{
    return (struct need){NEED_READABLE, .origin = pool_clean(pool, damaged->path),
                         .damage = damaged->binary->damage};
}

/* A program that fails does so whatever else is damaged, and a library that it does not load is no
 * more to it than a sound one would be. */
static void add_damage(struct assembler *assembler, bool has_programs)
{
    EACH (damaged, assembler->parts.package->damaged) {
        struct need need = damage_need(assembler->pool, damaged);
        if (has_programs && !damaged->loader &&
            trait_matches("*.so *.so.* *.dll *.o *.a", path_name(damaged->path))) {
            need.class = OPTIONAL;
            need.rule = RULE_UNLOADED;
        }
        add_choice(assembler, need);
    }
}

static void add_needs(struct assembler *assembler, const struct part *speaker, need_list compilers)
{
    bool only_compiles = compilers.count && compilers.items->class == REQUIRED &&
                         !(speaker && speaker->code.image_count && speaker->role < ROLE_LOOSE);
    for (enum rule rule = RULE_MAIN_KERNELS; rule <= RULE_UNLOADED && !only_compiles; rule++)
        add_parts(assembler, rule);
    EACH (compiler, compilers)
        add_choice(assembler, *compiler);
    if (speaker && speaker->code.toolkit && assembler->parts.companion_cuda &&
        !package_trait(assembler->parts.package, INSISTS_ON_CUDA_OF))
        add_choice(assembler, companion_need(assembler, speaker));
    EACH (doubt, assembler->parts.doubts) {
        doubt->class = OPTIONAL;
        add_choice(assembler, *doubt);
    }
    add_damage(assembler, assembler->needs.count && assembler->needs.items->rule == RULE_PROGRAM);
}

/* A package's folder can be named instead of the package. */
static void recognise_folder(struct package *package)
{
    struct word name;
    EACH_TRAIT (row, KNOWN_BY)
        if (!package->name && package_find(package, row->value) &&
            trait_next_word(&(const char *){row->packages}, &name))
            package_set_name(package, name.text, NULL);
}

static struct stated_version read_stated_version(struct package *package)
{
    const struct trait *row = package_trait(package, STATES_VERSION);
    const struct object *file = row ? package_find(package, row->value) : NULL;
    struct stated_version stated =
        file ? stated_version_read(file->node) : (struct stated_version){0};
    if (stated.version[0])
        package->version = pool_clean(package->system->pool, stated.version);
    return stated;
}

/* That of its kernels, since a package can carry helpers for any platform; else that of all. */
static const char *platform_of(const struct package *package)
{
    const char *common = NULL;
    if (package->platform)
        return package->platform;
    bool has_kernels = false;
    EACH (file, package->files)
        has_kernels |= file->binary->code.image_count && file->binary->platform;
    EACH (file, package->files) {
        const char *own =
            !has_kernels || file->binary->code.image_count ? file->binary->platform : NULL;
        if (own && common && strcmp(own, common) != 0)
            return NULL;
        common = own ? own : common;
    }
    return common;
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct object *)a)->path, ((const struct object *)b)->path);
}

static bool damage_shows_cuda(const struct package *package)
{
    EACH (damaged, package->damaged)
        if (backend_shows_in_remains(package, damaged) || has_suffix(damaged->path, ".json"))
            return true;
    return package->damaged.count && (package->traits.count || package->requires_cuda);
}

/* Whether the damage may hide the very file that would speak. Among a folder's libraries, a cut
 * one that shows no CUDA is dropped as clutter, and a dead link cannot undo a failure. */
static bool weigh_folders_damage(struct package *package)
{
    size_t kept = 0;
    bool may_speak = false;
    EACH (damaged, package->damaged) {
        bool is_stray =
            damaged->node && !damaged->loader && !backend_shows_in_remains(package, damaged);
        if (is_stray && damaged->binary->format >= FORMAT_ELF)
            continue;
        may_speak |= !is_stray || damaged->node->kind != NODE_ABSENT;
        package->damaged.items[kept++] = *damaged;
    }
    package->damaged.count = kept;
    return may_speak;
}

struct assembly assemble(struct package *package)
{
    struct assembler assembler = {package->system->pool, .parts.package = package};
    recognise_folder(package);
    struct stated_version stated = read_stated_version(package);
    bool is_for_cuda = !stated.version[0] || stated.cuda;

    const struct part *program =
        package->name || package->is_importable ? NULL : classes_for_programs(&assembler.parts);
    if (!program && is_for_cuda)
        parts_gather(&assembler.parts);
    const struct part *speaker = program ? program : classes_for_package(&assembler.parts);
    need_list compilers =
        is_for_cuda ? compilers_find(package, speaker ? with_toolkit(speaker->code).toolkit : 0)
                    : (need_list){0};

    struct need otherwise = {.kind = NEED_KERNELS};
    if (!is_for_cuda)
        otherwise = (struct need){NEED_CUDA_CODE, .title = stated.other_backend};
    else if (!speaker && !compilers.count && !stated.version[0])
        otherwise = backend_without_kernels(package);

    bool is_folder = speaker && !package->name && !package->system->label;
    bool is_unreadable =
        (is_folder ? weigh_folders_damage(package) : package->damaged.count) && !program;
    SORT(package->damaged, by_path);
    if (is_unreadable)
        add_choice(&assembler, damage_need(assembler.pool, package->damaged.items));
    else if (speaker || compilers.count)
        add_needs(&assembler, speaker, compilers);
    else
        add_choice(&assembler, otherwise);

    struct assembly assembly = {
        .build = {package_title(package), package->is_editable ? NULL : package->name,
                  package->version, platform_of(package), .is_packed = package->system->label,
                  .companion = assembler.parts.companion,
                  .companion_cuda = assembler.parts.companion_cuda, .needs = assembler.needs.items,
                  .need_count = assembler.needs.count},
        .has_own_kernels = speaker && speaker->code.image_count && speaker->role == ROLE_OWN,
        .shows_cuda = otherwise.kind == NEED_KERNELS || damage_shows_cuda(package),
    };
    if (speaker && !is_unreadable)
        assembly.build.code = with_toolkit(speaker->code);
    return assembly;
}

struct build assemble_one_need(struct pool *pool, const char *name, struct need need)
{
    return (struct build){pool_clean(pool, name), .needs = POOL_KEEP(pool, need), .need_count = 1};
}
