#include "core/advice/fix.h"

#include "core/advice/package_fix.h"
#include "core/advice/torch_fix.h"

#include <string.h>
#include <sys/param.h>

#define FIX(...) TEXT_APPEND(finding->fix, __VA_ARGS__)

struct word fix_name_driver(const struct gpu *gpu, struct driver_need need)
{
    const char *version = rules_oldest_driver(need);
    struct word cuda = cuda_name(need.cuda), words;
    if (arch_describe(gpu->arch).jetson)
        TEXT_SET(words.text, "a JetPack with CUDA %s or newer", cuda.text);
    else if (!arch_is_known(gpu->arch))
        TEXT_SET(words.text, "a driver for this GPU and for CUDA %s or newer", cuda.text);
    else if (version)
        TEXT_SET(words.text, "driver %s or newer", version);
    else
        TEXT_SET(words.text, "a driver for CUDA %s or newer", cuda.text);
    return words;
}

struct word fix_name_last_driver(const struct gpu *gpu)
{
    struct arch arch = arch_describe(gpu->arch);
    const char *version = toolkit_find(arch.last_driver)->driver;
    struct word words;
    if (arch.jetson)
        TEXT_SET(words.text, "a JetPack with CUDA %s", cuda_name(arch.last_driver).text);
    else
        TEXT_SET(words.text, "driver %d, the last for this GPU", text_take_number(&version));
    return words;
}

/* The nearest cubin for this GPU that a toolkit of this age can make; 0 if there is none. */
static int buildable_arch(const struct question *question, int toolkit)
{
    int gpu_arch = question->gpu->arch;
    for (int arch = gpu_arch; arch >= gpu_arch / 10 * 10; arch--) {
        struct arch known = arch_describe(arch);
        struct target cubin = target_make(CUBIN, arch, 0);
        if ((arch == gpu_arch || arch_is_known(arch)) && known.first_toolkit <= toolkit &&
            toolkit <= known.last_toolkit && rules_fit(cubin, gpu_arch, known.first_toolkit) &&
            gpu_result(question->gpu, cubin) != TARGET_NO_KERNEL_IMAGE)
            return arch;
    }
    return 0;
}

/* Adds a cubin for the GPU, and changes the toolkit only where it has to. */
static void add_cubin(const struct question *question, struct finding *finding)
{
    const struct build *build = question->build;
    struct arch own = arch_describe(question->gpu->arch);
    int newest = MIN(own.last_toolkit, judge_newest_toolkit(question, CUBIN));
    int arch = buildable_arch(question, build->newest_toolkit);
    if (!arch || build->toolkit > newest)
        arch = own.arch;
    int oldest = arch_describe(arch).first_toolkit;

    FIX("use a build with sm_%d, or add %s to TORCH_CUDA_ARCH_LIST (CMake: %d) and rebuild", arch,
        arch_name(arch).text, arch);
    if (!arch_is_known(arch))
        FIX(" with a CUDA that knows it");
    else if (build->toolkit < oldest)
        FIX(" with CUDA %s or newer", cuda_name(oldest).text);
    else if (build->toolkit > newest && newest >= oldest)
        FIX(" with CUDA %s or older%s", cuda_name(newest).text,
            build_needs_toolkit_after(build, newest) ? ", without the targets that it lacks" : "");
}

/* Starts the fix with a newer driver, if one exists for this GPU. */
static void offer_upgrade(const struct gpu *gpu, struct driver_need need, struct finding *finding)
{
    if (need.cuda <= arch_describe(gpu->arch).last_driver)
        FIX("upgrade to %s, or ", fix_name_driver(gpu, need).text);
}

static void use_older_toolkit(const struct question *question, enum image_kind kind,
                              struct finding *finding)
{
    int newest = judge_newest_toolkit(question, kind);
    if (kind == CUBIN && !build_needs_toolkit_after(question->build, newest))
        FIX("use a build from CUDA %s or older", cuda_name(newest).text);
    else
        add_cubin(question, finding);
}

/* For a driver that supports the GPU. */
static void mend_build(const struct question *question, const struct ruling *ruling,
                       struct finding *finding)
{
    const struct view *view = question->view;
    if (ruling->circumstance == JIT_IS_OLDER) {
        FIX("put the libnvidia-ptxjitcompiler that came with this libcuda first on the library "
            "path, or use a build with sm_%d",
            question->gpu->arch);
        return;
    }
    if (torch_fix(question, ruling, finding))
        return;
    if (ruling->reason == REASON_JIT_DISABLED && view->jit_disabled_by)
        FIX("unset %s, or ", view->jit_disabled_by);
    else if (ruling->reason == REASON_JIT_DISABLED)
        FIX("install the driver's libnvidia-ptxjitcompiler, or ");
    else if (ruling->via.arch)
        offer_upgrade(question->gpu, ruling->need, finding);

    if (view->jit_forced_by)
        FIX("unset %s%s", view->jit_forced_by,
            ruling->circumstance == CUBINS_ARE_IGNORED ? "" : " and ");
    if (ruling->circumstance == CUBINS_ARE_IGNORED)
        return;
    if (question->build->package)
        package_fix(question, ruling, finding);
    else if (ruling->circumstance == DRIVER_CANNOT_UNPACK)
        FIX("rebuild it with nvcc --compress-mode=none");
    else if (ruling->reason == REASON_DRIVER_TOO_OLD)
        use_older_toolkit(question, ruling->via.kind, finding);
    else
        add_cubin(question, finding);
}

/* No build helps a GPU whose driver does not support it, but the build may have to change too. */
static void replace_driver(const struct question *question, const struct ruling *ruling,
                           struct finding *finding)
{
    struct arch arch = arch_describe(question->gpu->arch);
    struct release driver = {.cuda = arch.last_driver};

    if (ruling->circumstance == DRIVER_PREDATES_GPU) {
        bool exists = ruling->need.cuda <= arch.last_driver;
        struct driver_need need =
            exists ? ruling->need : (struct driver_need){.cuda = arch.first_toolkit};
        driver.cuda = need.cuda;
        FIX("upgrade to %s", fix_name_driver(question->gpu, need).text);
    } else {
        FIX("use %s", fix_name_last_driver(question->gpu).text);
    }

    struct question then = *question;
    then.driver = &driver;
    struct ruling remaining = judge(&then);
    if (reason_verdict(remaining.reason) == VERDICT_FAILS) {
        FIX(", and ");
        mend_build(&then, &remaining, finding);
    }
}

void fix_failure(const struct question *question, const struct ruling *ruling,
                 struct finding *finding)
{
    if (ruling->circumstance == DRIVER_PREDATES_GPU || ruling->circumstance == DRIVER_DROPPED_GPU)
        replace_driver(question, ruling, finding);
    else
        mend_build(question, ruling, finding);
    /* A command has to stay fit to paste. */
    if (!strstr(finding->fix, "pip install"))
        FIX(".");
}
