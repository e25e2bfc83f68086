#include "core/judge/judge.h"

#include <sys/param.h>

struct question question_about(const struct facts *machine, size_t gpu, const struct view *view)
{
    const struct release *own = &machine->gpus[gpu].own_driver;
    return (struct question){.gpu = &machine->gpus[gpu],
                             .driver = own->cuda ? own : &machine->driver.release,
                             .view = view,
                             .machine = machine};
}

int judge_driver_cuda(const struct question *question)
{
    int cuda = question->driver->cuda;
    return cuda ? cuda : arch_describe(question->gpu->arch).last_driver;
}

/* Our PTX has the oldest version that its target allows. Where that was too new, so is all PTX
 * from that target's first toolkit on. */
static int first_toolkit_too_new_for_jit(const struct gpu *gpu)
{
    int refused = CUDA_NO_LIMIT, compiled = 0;
    if (!gpu->failure.kind)
        return refused;
    for (size_t i = 0; i < gpu->result_count; i++)
        if (gpu->results[i].target.kind == PTX && gpu->results[i].state == TARGET_OK)
            compiled = MAX(compiled, target_first_toolkit(gpu->results[i].target));
    for (size_t i = 0; i < gpu->result_count; i++) {
        int toolkit = target_first_toolkit(gpu->results[i].target);
        if (gpu->results[i].state == TARGET_PTX_TOO_NEW && toolkit >= compiled)
            refused = MIN(refused, toolkit);
    }
    return refused;
}

int judge_newest_toolkit(const struct question *question, enum image_kind kind)
{
    int cuda = judge_driver_cuda(question);
    if (kind == PTX)
        cuda = MIN(cuda, first_toolkit_too_new_for_jit(question->gpu) - 1);
    return rules_newest_toolkit(kind, cuda, question->driver->version);
}

static struct driver_need need_on_gpu(const struct question *question, enum image_kind kind)
{
    struct driver_need need = rules_driver_need(kind, question->build->toolkit);
    int for_gpu = arch_describe(question->gpu->arch).first_toolkit;
    /* A driver that listed the GPU knows it, whatever our table says. */
    if (question->gpu->uuid[0])
        for_gpu = MIN(for_gpu, question->driver->cuda);
    return for_gpu > need.cuda ? (struct driver_need){.cuda = for_gpu} : need;
}

/* Any cubin beats any PTX, and within a kind the nearest target wins. */
static bool outranks(struct target a, struct target b)
{
    return !b.arch || (a.kind != b.kind ? a.kind == CUBIN : target_compare(a, b) > 0);
}

/* The first question: which image would the driver pick? */
static struct ruling pick_image(const struct question *question, int driver_cuda, bool ptx_only)
{
    const struct target_set *targets = &question->build->targets;
    struct ruling ruling = {.reason = REASON_NO_KERNEL_IMAGE, .launched = true};

    for (size_t i = 0; i < targets->count; i++) {
        struct target target = targets->items[i];
        if (ptx_only && target.kind == CUBIN)
            continue;
        enum target_state seen = gpu_result(question->gpu, target);
        bool tested = seen != TARGET_UNTESTED;
        bool fits = tested ? seen != TARGET_NO_KERNEL_IMAGE
                           : rules_fit(target, question->gpu->arch, driver_cuda);
        if (fits && outranks(target, ruling.via)) {
            ruling.via = target;
            ruling.reason = target.kind == CUBIN ? REASON_NATIVE : REASON_JIT;
            ruling.launched = tested;
        } else if (!ruling.via.arch) {
            ruling.launched &= tested;
        }
    }
    return ruling;
}

struct ruling ruling_overrule(struct ruling ruling, enum reason reason, enum circumstance because)
{
    ruling.reason = reason;
    ruling.circumstance = because;
    ruling.launched = false;
    return ruling;
}

static bool driver_meets(const struct question *question, struct driver_need need)
{
    return rules_driver_meets(need, judge_driver_cuda(question), question->driver->version);
}

/* A file says what each of its images needs; a list has only its toolkit to go by. */
static struct driver_need need_to_read(const struct question *question, struct target target)
{
    const struct image *image = build_image(question->build, target);
    return image ? rules_stricter_need(need_on_gpu(question, CUBIN), rules_image_need(*image))
                 : need_on_gpu(question, target.kind);
}

static int ptx_toolkit(const struct question *question, struct target target)
{
    const struct image *image = build_image(question->build, target);
    return image ? image_oldest_toolkit(*image) : question->build->toolkit;
}

/* What the probe saw for this target. For one that it has no image of, trouble with the nearest
 * that fits counts too, since the same compiler or loader would get it. */
static enum target_state seen_for(const struct gpu *gpu, struct target target)
{
    enum target_state own = gpu_result(gpu, target), nearest = TARGET_UNTESTED;
    for (size_t i = 0; own == TARGET_UNTESTED && i < gpu->result_count; i++) {
        const struct target_result *result = &gpu->results[i];
        bool fits = result->state == TARGET_OK || target_state_is_trouble(result->state);
        if (fits && result->target.kind == target.kind &&
            (!nearest || target_compare(result->target, target) < 0))
            nearest = result->state;
    }
    return target_state_is_trouble(nearest) ? nearest : own;
}

/* The second question: can this driver load that image? */
static struct ruling load_image(const struct question *question, struct ruling ruling)
{
    enum target_state seen = seen_for(question->gpu, ruling.via);
    const struct image *image = build_image(question->build, ruling.via);
    struct driver_need to_read = need_to_read(question, ruling.via);
    ruling.need = rules_stricter_need(
        to_read, rules_compression_need(image ? image->compression : COMPRESSION_NONE));

    if (image && image->true_arch &&
        !rules_fit(target_make(CUBIN, image->true_arch, 0), question->gpu->arch,
                   judge_driver_cuda(question)))
        return ruling_overrule((struct ruling){0}, REASON_NO_KERNEL_IMAGE, CUBIN_IS_MISLABELLED);
    if (!driver_meets(question, ruling.need)) {
        bool runtime_starts = driver_meets(question, need_on_gpu(question, CUBIN));
        if (question->driver->may_be_newer)
            return ruling_overrule(ruling, REASON_UNDECIDED, DRIVER_IS_UNLISTED);
        if (driver_meets(question, to_read))
            return ruling_overrule(ruling, REASON_DRIVER_TOO_OLD, DRIVER_CANNOT_UNPACK);
        bool is_ptx_alone = runtime_starts && ruling.via.kind == PTX;
        return ruling_overrule(ruling, is_ptx_alone ? REASON_PTX_TOO_NEW : REASON_DRIVER_TOO_OLD,
                               PLAINLY);
    }
    if (ruling.via.kind == PTX && (question->view->jit_disabled_by || question->driver->lacks_jit))
        return ruling_overrule(ruling, REASON_JIT_DISABLED, PLAINLY);
    if (seen == TARGET_JIT_DISABLED)
        ruling.reason = REASON_JIT_DISABLED;
    if (seen == TARGET_PTX_TOO_NEW ||
        (ruling.via.kind == PTX &&
         ptx_toolkit(question, ruling.via) >= first_toolkit_too_new_for_jit(question->gpu))) {
        ruling.reason = REASON_PTX_TOO_NEW;
        ruling.circumstance = JIT_IS_OLDER;
    }
    if (seen == TARGET_ERROR)
        return ruling_overrule(ruling, REASON_PROBE_FAILED, PLAINLY);
    return ruling;
}

static struct ruling judge_images(const struct question *question)
{
    /* With no driver named, only what holds under the oldest possible one is certain. */
    bool driver_is_open = !question->driver->cuda;
    int driver_cuda = driver_is_open ? need_on_gpu(question, CUBIN).cuda : question->driver->cuda;

    struct ruling ruling = pick_image(question, driver_cuda, question->view->jit_forced_by);
    if (ruling.via.arch)
        return load_image(question, ruling);

    if (question->view->jit_forced_by) {
        ruling.launched = false;
        if (pick_image(question, driver_cuda, false).via.arch)
            ruling.circumstance = CUBINS_ARE_IGNORED;
    } else if (driver_is_open && rules_depend_on_jetpack(question->gpu->arch)) {
        struct ruling newest = pick_image(question, judge_driver_cuda(question), false);
        if (newest.via.arch)
            return ruling_overrule(newest, REASON_UNDECIDED, DEPENDS_ON_JETPACK);
    }
    return ruling;
}

/* Each entry of such a list is a cubin or PTX or both, so both readings have to agree. */
static struct ruling judge_both_kinds(const struct question *question)
{
    struct build ptx_build = *question->build;
    struct question as_ptx = *question;
    as_ptx.build = &ptx_build;
    for (size_t i = 0; i < ptx_build.targets.count; i++)
        ptx_build.targets.items[i].kind = PTX;

    struct ruling ruling = judge_images(question);
    if (reason_verdict(judge_images(&as_ptx).reason) != reason_verdict(ruling.reason))
        return ruling_overrule((struct ruling){0}, REASON_UNDECIDED, DEPENDS_ON_KINDS);
    return ruling;
}

/* The driver's CUDA where the GPU is only imagined; a real driver knows the GPUs that it lists. */
static int named_driver_cuda(const struct question *question)
{
    return question->gpu->uuid[0] ? 0 : question->driver->cuda;
}

bool judge_gpu_alone(const struct question *question, struct ruling *ruling)
{
    const struct gpu *gpu = question->gpu;
    if (gpu->state == GPU_PROHIBITED)
        *ruling = (struct ruling){.reason = REASON_GPU_PROHIBITED};
    else if (gpu->state == GPU_FAILED)
        *ruling = (struct ruling){.reason = REASON_PROBE_FAILED};
    else if (named_driver_cuda(question) > arch_describe(gpu->arch).last_driver)
        *ruling = (struct ruling){.reason = REASON_NO_GPU, .circumstance = DRIVER_DROPPED_GPU};
    else
        return false;
    return true;
}

struct ruling judge(const struct question *question)
{
    struct arch arch = arch_describe(question->gpu->arch);
    int named_driver = named_driver_cuda(question);
    struct ruling ruling;
    if (judge_gpu_alone(question, &ruling))
        return ruling;

    ruling = question->build->kinds_are_known ? judge_images(question) : judge_both_kinds(question);
    if (named_driver && named_driver < arch.first_toolkit && !question->driver->may_be_newer) {
        if (!ruling.via.arch)
            ruling.need = need_on_gpu(question, CUBIN);
        return ruling_overrule(ruling,
                               ruling.via.arch ? REASON_DRIVER_TOO_OLD : REASON_NO_KERNEL_IMAGE,
                               DRIVER_PREDATES_GPU);
    }
    return ruling;
}
