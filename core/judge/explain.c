#include "core/judge/explain.h"

#include "core/advice/fix.h"

#include <sys/param.h>

#define SAY(...) TEXT_APPEND(finding->message, __VA_ARGS__)
#define FIX(...) TEXT_APPEND(finding->fix, __VA_ARGS__)

enum {
    MOST_TARGETS_NAMED = 24
};

/* "driver 535.171.04 (CUDA 12.2)" */
static struct word present_driver(const struct question *question)
{
    const struct release *driver = question->driver;
    struct word cuda = cuda_name(judge_driver_cuda(question)), words;
    if (driver->version[0])
        TEXT_SET(words.text, "driver %s (CUDA %s)", driver->version, cuda.text);
    else
        TEXT_SET(words.text, "%s (CUDA %s)",
                 driver->cuda ? "the driver" : "the last driver for this GPU", cuda.text);
    return words;
}

/* "CUDA 12.4", or "CUDA 12.4 or newer" where it is assumed */
static struct word toolkit_of(const struct build *build, struct target via)
{
    const struct image *image = build_image(build, via);
    int toolkit = MAX(build->toolkit, image ? image_oldest_toolkit(*image) : 0);
    struct word words;
    TEXT_SET(words.text, "CUDA %s%s", cuda_name(toolkit).text,
             build->newest_toolkit > toolkit ? " or newer" : "");
    return words;
}

static void say_targets(const struct build *build, struct finding *finding)
{
    const struct target_set *targets = &build->targets;
    SAY("The build has");
    for (size_t i = 0; i < MIN(targets->count, MOST_TARGETS_NAMED); i++)
        SAY(" %s", target_name(targets->items[i]).text);
    if (targets->count > MOST_TARGETS_NAMED)
        SAY(" (and %zu more)", targets->count - MOST_TARGETS_NAMED);
    bool has_ptx = targets->items[targets->count - 1].kind == PTX;
    SAY(has_ptx || !build->kinds_are_known ? "." : " and no PTX.");
}

/* "sm_70 and sm_75, and PTX up to compute_75"; false if no image ran. */
static bool name_what_ran(const struct gpu *gpu, char *to, size_t size)
{
    struct target cubins[COUNT(gpu->results)], newest_ptx = {0};
    size_t count = 0;
    for (size_t i = 0; i < gpu->result_count; i++) {
        struct target target = gpu->results[i].target;
        if (gpu->results[i].state != TARGET_OK)
            continue;
        if (target.kind == CUBIN)
            cubins[count++] = target;
        else if (!target.suffix && target.arch > newest_ptx.arch)
            newest_ptx = target;
    }
    for (size_t i = 0; i < count; i++)
        text_append(to, size, "%s%s",
                    i == 0          ? ""
                    : i + 1 < count ? ", "
                                    : " and ",
                    target_name(cubins[i]).text);
    if (newest_ptx.arch)
        text_append(to, size, "%sPTX up to %s", count ? ", and " : "",
                    target_name(newest_ptx).text);
    return count > 0 || newest_ptx.arch;
}

/* A PTX or `a` target that looks as if it should fit. */
static void say_near_miss(const struct question *question, struct finding *finding)
{
    const struct target_set *targets = &question->build->targets;
    int arch = question->gpu->arch;
    for (size_t i = targets->count; i-- > 0;) {
        struct target near = targets->items[i];
        if (near.arch >= arch || (near.kind == CUBIN && near.arch / 10 != arch / 10))
            continue;
        if (near.suffix == 'a')
            SAY(" %s is for %s alone.", target_name(near).text, arch_name(near.arch).text);
        else if (near.suffix == 'f')
            SAY(" %s is for its own family alone.", target_name(near).text);
        else if (arch_describe(near.arch).jetson || arch_describe(arch).jetson)
            SAY(" Jetsons and other GPUs do not share cubins.");
        return;
    }
}

static void say_what_fits(const struct question *question, struct finding *finding)
{
    char ran[256] = "";
    int arch = question->gpu->arch;
    if (name_what_ran(question->gpu, ran, sizeof ran))
        SAY(" This GPU ran %s.", ran);
    else
        SAY(" This GPU takes sm_%d, and PTX up to compute_%d.", arch, arch);
}

static void say_no_image(const struct question *question, const struct ruling *ruling,
                         struct finding *finding)
{
    say_targets(question->build, finding);
    if (ruling->circumstance == CUBINS_ARE_IGNORED) {
        SAY(" A cubin fits, but %s makes the driver ignore it.", question->view->jit_forced_by);
        return;
    }
    if (ruling->circumstance == CUBIN_IS_MISLABELLED)
        SAY(" The cubin that the driver picks holds code for another GPU than its label says.");
    else
        say_near_miss(question, finding);
    say_what_fits(question, finding);
    if (ruling->circumstance == DRIVER_PREDATES_GPU)
        SAY(" It is also newer than %s.", present_driver(question).text);
}

static void explain_failure(const struct question *question, const struct ruling *ruling,
                            struct finding *finding)
{
    struct word driver = present_driver(question),
                toolkit = toolkit_of(question->build, ruling->via);
    struct word via = target_name(ruling->via);
    const struct failure *failure = &question->gpu->failure;

    if (ruling->reason == REASON_NO_KERNEL_IMAGE)
        say_no_image(question, ruling, finding);
    else if (ruling->circumstance == DRIVER_DROPPED_GPU)
        SAY("This GPU is too old for %s.", driver.text);
    else if (ruling->circumstance == DRIVER_PREDATES_GPU)
        SAY("This GPU is newer than %s.", driver.text);
    else if (ruling->circumstance == DRIVER_CANNOT_UNPACK)
        SAY("The build's %s image is compressed with zstd, which %s cannot unpack.", via.text,
            driver.text);
    else if (ruling->reason == REASON_DRIVER_TOO_OLD)
        SAY("The build is from %s, which is too new for %s.", toolkit.text, driver.text);
    else if (ruling->circumstance == JIT_IS_OLDER)
        SAY("Only the %s PTX fits, and the PTX compiler here is older than %s: it called the "
            "probe's own PTX too new (error %d).",
            via.text, driver.text, CU_UNSUPPORTED_PTX_VERSION);
    else if (ruling->reason == REASON_PTX_TOO_NEW)
        SAY("Only the %s PTX fits, and PTX from %s is too new for %s.", via.text, toolkit.text,
            driver.text);
    else if (question->view->jit_disabled_by)
        SAY("Only the %s PTX fits, and %s forbids compiling it.", via.text,
            question->view->jit_disabled_by);
    else if (question->driver->lacks_jit)
        SAY("Only the %s PTX fits, and this process cannot find the driver's PTX compiler.",
            via.text);
    else
        SAY("Only the %s PTX fits, and the driver cannot compile PTX (%s returned %d).", via.text,
            failure->call, failure->code);
    fix_failure(question, ruling, finding);
}

static void explain_doubt(const struct question *question, const struct ruling *ruling,
                          struct finding *finding)
{
    if (ruling->circumstance == DEPENDS_ON_JETPACK) {
        SAY("The nearest cubin is %s, which this Jetson takes only under the newer JetPacks (7.2 "
            "on).",
            target_name(ruling->via).text);
        FIX("name the driver (--driver 12.6), or run cuprobe on the device.");
    } else if (ruling->circumstance == DEPENDS_ON_KINDS) {
        SAY("The list does not say which entries are cubins and which PTX, and here it matters.");
        FIX("give the list as it was built, such as 86-real;80-virtual.");
    } else {
        SAY("The build needs %s, and driver %s is newer than cuprobe's tables.",
            fix_name_driver(question->gpu, ruling->need).text, question->driver->version);
        FIX("give --driver the CUDA version that nvidia-smi shows.");
    }
}

static void explain_success(const struct question *question, const struct ruling *ruling,
                            struct finding *finding)
{
    struct word via = target_name(ruling->via);
    if (ruling->reason == REASON_NATIVE)
        SAY("The build's %s cubin fits this GPU.", via.text);
    else
        SAY("The driver compiles the build's %s PTX, so the first start is slow.", via.text);

    if (question->gpu->state == GPU_BUSY && question->gpu->result_count == 0)
        SAY(" The GPU is busy, so this comes from NVIDIA's rules and not from a launch.");
    if (question->driver->cuda)
        return;
    SAY(" It needs %s", fix_name_driver(question->gpu, ruling->need).text);
    if (!question->build->contents && question->build->newest_toolkit > question->build->toolkit)
        SAY(", if built with CUDA %s", cuda_name(question->build->toolkit).text);
    SAY(".");
}

void explain_gpu(const struct gpu *gpu, struct finding *finding)
{
    char words[sizeof gpu->failure] = "";
    *finding = (struct finding){.reason = REASON_NATIVE};

    if (gpu->state == GPU_FAILED) {
        failure_explain_gpu(&gpu->failure, finding);
    } else if (gpu->state == GPU_PROHIBITED) {
        finding->reason = REASON_GPU_PROHIBITED;
        SAY("The GPU's compute mode is Prohibited, so no process may use it.");
        FIX("sudo nvidia-smi -i ");
        text_append_quoted(finding->fix, sizeof finding->fix, gpu->uuid);
        FIX(" -c DEFAULT");
    } else if (!name_what_ran(gpu, words, sizeof words)) {
        SAY("It was busy (exclusive or nearly full), so nothing was launched; verdicts for it come "
            "from NVIDIA's rules.");
    } else {
        SAY("It ran %s.", words);
        failure_describe(&gpu->failure, words, sizeof words);
        if (gpu->failure.kind)
            SAY(" But %s.", words);
        if (gpu->state == GPU_BUSY)
            SAY(" It is busy now (exclusive or nearly full).");
    }
}

void explain_ruling(const struct question *question, const struct ruling *ruling,
                    struct finding *finding)
{
    *finding = (struct finding){.reason = ruling->reason};
    if (ruling->reason == REASON_GPU_PROHIBITED)
        explain_gpu(question->gpu, finding);
    else if (ruling->reason == REASON_PROBE_FAILED)
        failure_explain_gpu(&question->gpu->failure, finding);
    else if (ruling->reason == REASON_UNDECIDED)
        explain_doubt(question, ruling, finding);
    else if (reason_verdict(ruling->reason) == VERDICT_FAILS)
        explain_failure(question, ruling, finding);
    else
        explain_success(question, ruling, finding);
}

void explain_no_gpu(const struct driver *driver, const struct view *view, struct finding *finding)
{
    *finding = (struct finding){.reason = REASON_NO_GPU};
    if (driver->state == DRIVER_MISSING) {
        finding->reason = REASON_NO_DRIVER;
        SAY("This machine has no NVIDIA driver: libcuda.so.1 is not on the library path.");
        FIX("install the NVIDIA driver; in a container, pass the GPUs in (docker run --gpus all).");
    } else if (driver->state == DRIVER_OK && view->visible_devices) {
        SAY("CUDA finds no GPU with CUDA_VISIBLE_DEVICES='%s'.",
            text_cleaned(view->visible_devices).text);
        FIX("unset CUDA_VISIBLE_DEVICES, or have it name each GPU once, by UUID or by its number "
            "in this job or container, from 0.");
    } else if (driver->failure.kind) {
        failure_explain_driver(&driver->failure, driver->library, finding);
    } else {
        SAY("This process may use none of the machine's GPUs.");
        FIX("ask the scheduler for a GPU, or get access to /dev/nvidia* (often the group video).");
    }
}

void explain_assumed_toolkit(const struct question *question, const struct ruling *ruling,
                             char *note, size_t size)
{
    note[0] = '\0';
    if (reason_verdict(ruling->reason) != VERDICT_RUNS || question->driver->may_be_newer ||
        question->build->contents)
        return;
    int newest_that_runs = judge_newest_toolkit(question, ruling->via.kind);
    if (newest_that_runs < MIN(question->build->newest_toolkit, toolkit_newest()))
        text_set(note, size,
                 "This assumes a build from CUDA %s or older; a newer one would fail under %s. "
                 "--cuda says which it is.",
                 cuda_name(newest_that_runs).text, present_driver(question).text);
}
