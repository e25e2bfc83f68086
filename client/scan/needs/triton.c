#include "client/scan/needs/triton.h"

#include <string.h>

#define BACKEND "triton/backends/nvidia/compiler.py"

/* Triton's own lower bound. Its ptxas goes further back, so some kernels may work there. */
enum {
    OLDEST_ARCH = 70
};

/* The arch from which this Triton turns to its second assembler; 0 if it has only one. Releases
 * differ, so the number comes from the function that picks: "if arch < 90", "if arch >= 100". */
static int first_arch_of_second_ptxas(const struct package *triton)
{
    const struct object *backend = package_find(triton, BACKEND);
    char *source = backend ? tree_read(backend->node, NULL) : NULL, body[512] = "";
    const char *start = source ? strstr(source, "def get_ptxas(") : NULL;
    TEXT_SET(body, "%s", start ? start : "");
    free(source);

    const char *test = strstr(body, "if arch ");
    if (!test || !strstr(body, "blackwell"))
        return 0;
    test += strcspn(test, "0123456789");
    int arch = arch_take(&test);
    return arch > 0 ? arch : 0;
}

/* It may be a script, which says nothing of its version. */
static bool try_program(const struct system *system, struct node *program, const char *path,
                        struct need *need)
{
    if (program->kind != NODE_FILE)
        return false;
    need->found = pool_clean(system->pool, path);
    need->compiler.cuda =
        reader_read(system->reader, program, FIND_COMPILER_VERSION)->compiler_version;
    return true;
}

static bool try_path(const struct system *system, const char *path, struct need *need)
{
    return path && try_program(system, system_find(system, path), path, need);
}

static struct need locate(const struct package *triton, struct need need, const char *name,
                          const char *variable)
{
    const struct system *system = triton->system;
    const struct environment *environment = triton->environment;
    need.name = name;
    need.compiler.variable = variable;
    if (environment && try_path(system, system_variable(system, variable), &need))
        return need;

    const struct object *own = package_find(triton, pool_print(system->pool, "bin/%s", name));
    if (!own)
        own = package_find(triton, pool_print(system->pool, "bin/%s.exe", name));
    if (own)
        try_program(system, own->node, own->path, &need);
    /* An environment's bin/ is first on PATH whenever it is in use. */
    else if (environment &&
             !(environment->prefix &&
               try_path(system,
                        pool_print(system->pool, "%s/bin/%s", environment->prefix->path, name),
                        &need)))
        try_path(system, system_find_program(system, name, NULL), &need);
    return need;
}

void triton_find_assemblers(struct package *triton, struct need pattern, need_list *needs)
{
    int second_from = first_arch_of_second_ptxas(triton);
    pattern.title = "Triton";
    pattern.compiler = (struct compiler){.end_arch = second_from, .oldest_arch = OLDEST_ARCH};
    APPEND(triton->system->pool, *needs, locate(triton, pattern, "ptxas", "TRITON_PTXAS_PATH"));
    pattern.compiler = (struct compiler){.first_arch = second_from};
    if (second_from)
        APPEND(triton->system->pool, *needs,
               locate(triton, pattern, "ptxas-blackwell", "TRITON_PTXAS_BLACKWELL_PATH"));
}

void triton_find_installed(struct package *package, struct need pattern, need_list *needs)
{
    static const char *const programs[] = {"triton/backends/nvidia/bin/ptxas",
                                           "triton/backends/nvidia/bin/ptxas-blackwell",
                                           "triton/third_party/cuda/bin/ptxas"};
    struct node *site = environment_site_with(package->environment, "triton/__init__.py");
    struct package triton = {.system = package->system, .environment = package->environment};
    if (!site)
        return;
    package_add_file(&triton, site, BACKEND, BACKEND, PROMISES_TEXT);
    for (size_t i = 0; i < COUNT(programs); i++)
        package_add_file(&triton, site, programs[i], programs[i], MAY_BE_BINARY);
    triton_find_assemblers(&triton, pattern, needs);
}
