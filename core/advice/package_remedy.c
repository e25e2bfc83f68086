#include "core/advice/remedy.h"

#include <sys/param.h>

/* A step with the toolkits that know `arch`, and whose cubins this GPU and its driver take. */
static struct step with_toolkits(enum step_kind kind, const struct question *question, int arch)
{
    int oldest = arch_describe(arch).first_toolkit;
    int newest = arch_describe(question->gpu->arch).last_toolkit;
    if (question->driver->cuda && !question->driver->may_be_newer)
        newest = MIN(newest, judge_newest_toolkit(question, CUBIN));
    bool is_bounded = newest >= oldest && newest < toolkit_newest();
    return (struct step){kind, .arch = arch, .toolkits = {oldest, is_bounded ? newest : 0}};
}

/* The first of the generation's cubins that the GPU takes: sm_80 for 8.9. */
static int oldest_fitting_arch(int gpu_arch)
{
    int arch = gpu_arch / 10 * 10;
    while (arch < gpu_arch &&
           !(arch_is_known(arch) && rules_fit(target_make(CUBIN, arch, 0), gpu_arch, 0)))
        arch++;
    return arch;
}

void remedy_add_package(struct remedy *remedy, const struct question *question,
                        const struct result *result)
{
    int companion = question->build->companion_cuda, own = result->need->code.toolkit;
    int arch = question->gpu->arch;
    if (result->reason == REASON_MISSING_LIBRARY) {
        bool differs = companion && CUDA_MAJOR(companion) != CUDA_MAJOR(own);
        remedy_add(remedy,
                   (struct step){.kind = differs ? INSTALL_FOR_COMPANION : INSTALL_LIBRARY});
    } else if (result->need->kind == NEED_COMPILER) {
        remedy_add(remedy, with_toolkits(INSTALL_COMPILER, question, arch));
    } else {
        remedy_add(remedy, with_toolkits(INSTALL_OTHER_BUILD, question, oldest_fitting_arch(arch)));
    }
}
