#include "client/scan/needs/compilers.h"

#include "client/scan/needs/links.h"
#include "client/scan/needs/triton.h"

#include <string.h>

/* The name of the library that NVRTC loads from beside itself saves a search of 100 MB. */
static int version_of_builtins(struct pool *pool, struct node *folder, int major)
{
    text_list siblings = {0};
    tree_glob(folder, pool_print(pool, "libnvrtc-builtins.so.%d.*", major), &siblings);
    int version = 0;
    EACH (sibling, siblings) {
        int own = cuda_take(&(const char *){*sibling + strlen("libnvrtc-builtins.so.")});
        if (version && own != version)
            return 0;
        version = own;
    }
    return version;
}

static struct need find_nvrtc(struct package *package, struct need need, int toolkit)
{
    struct pool *pool = package->system->pool;
    int major = CUDA_MAJOR(toolkit);
    need.title = "NVRTC";
    need.compiler.falls_back_to_ptx = true;
    if (major >= 12)
        need.name = pool_print(pool, "libnvrtc.so.%d", major);
    else
        need.name = pool_print(pool, "libnvrtc.so.%s",
                               cuda_name(toolkit < CUDA(11, 2) ? toolkit : CUDA(11, 2)).text);

    struct object found = links_find_by_name(package, need.name);
    if (!found.node)
        return need;
    package_use(package, &found);
    need.found = pool_clean(pool, found.path);
    need.compiler.cuda = version_of_builtins(pool, found.folder, major);
    if (!need.compiler.cuda)
        need.compiler.cuda = reader_read(package->system->reader, found.node, FIND_COMPILER_VERSION)
                                 ->compiler_version;
    return need;
}

need_list compilers_find(struct package *package, int toolkit)
{
    need_list needs = {0};
    EACH (row, package->traits) {
        struct need need = {NEED_COMPILER, REQUIRED, .rule = RULE_ROW, .row = *row};
        bool is_nvrtc = strcmp((*row)->value, "nvrtc") == 0;
        if ((*row)->kind == COMPILES_WITH && !is_nvrtc) {
            triton_find_assemblers(package, need, &needs);
        } else if ((*row)->kind == COMPILES_WITH && package->environment && toolkit) {
            APPEND(package->system->pool, needs, find_nvrtc(package, need, toolkit));
        } else if ((*row)->kind == FEATURE_USES_TRITON && package->environment && toolkit) {
            need.class = OPTIONAL;
            need.feature = (*row)->value;
            triton_find_installed(package, need, &needs);
        }
    }
    return needs;
}
