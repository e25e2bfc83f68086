#include "core/machine/transcript.h"

#include "core/nvidia/rules.h"

#include <string.h>
#include <sys/param.h>

static const char *take_field(char **line)
{
    return *line ? strsep(line, " ") : "";
}

static int take_number(char **line)
{
    const char *field = take_field(line);
    int number = text_take_number(&field);
    return *field ? -1 : number;
}

static void fail_driver(struct facts *facts, struct failure failure)
{
    bool found_no_gpu =
        failure.kind == FAILURE_CALL &&
        (failure.code == CU_NO_DEVICE ||
         (failure.code == CU_INVALID_DEVICE && !(failure.clues & CLUE(CLUE_NO_GPUS_CHOSEN))));
    facts->driver.state = found_no_gpu ? DRIVER_OK : DRIVER_BROKEN;
    facts->driver.failure = failure;
    facts->gpu_count = 0;
}

static bool read_cuda(struct driver_level *driver, char *line)
{
    int cuda = take_number(&line);
    if (cuda < CUDA(1, 0) || cuda >= CUDA(100, 0))
        return false;
    driver->cuda = cuda / 10 * 10;
    return true;
}

/* Reads "MINOR NODE USE". */
static bool take_state(struct gpu *gpu, char **line)
{
    static const char *const uses[] = {
        [GPU_OK] = "free", [GPU_BUSY] = "busy", [GPU_PROHIBITED] = "prohibited"};
    gpu->minor = take_number(line);
    gpu->has_node = strcmp(take_field(line), "node") == 0 && gpu->minor >= 0;
    int use = text_find(uses, COUNT(uses), take_field(line));
    if (use >= 0 && gpu->state != GPU_FAILED)
        gpu->state = (enum gpu_state)use;
    return use >= 0;
}

static bool read_gpu(struct transcript *transcript, char *line)
{
    struct gpu *gpu = transcript->listed ? NULL : facts_add_gpu(&transcript->facts);
    if (!gpu)
        return false;

    TEXT_CLEAN(gpu->uuid, take_field(&line));
    const char *cc = take_field(&line);
    int arch = arch_take(&cc);
    gpu->arch = MAX(arch, 0);
    TEXT_CLEAN(gpu->pci, take_field(&line));
    bool has_state = take_state(gpu, &line);
    gpu->is_exclusive = gpu->state == GPU_BUSY; /* the listing does not look at memory */
    TEXT_CLEAN(gpu->name, line ? line : "");
    if (!gpu->arch)
        gpu_fail(gpu, failure_make(FAILURE_OTHER, "listing", 0, "it has no compute capability"));
    return gpu->uuid[0] && has_state;
}

static bool read_visit(struct transcript *transcript, char *line)
{
    int index = take_number(&line);
    if (!transcript->listed || index < (int)transcript->visited ||
        index >= (int)transcript->facts.gpu_count)
        return false;
    transcript->gpu = &transcript->facts.gpus[index];
    transcript->visited = (size_t)index + 1;
    transcript->has_left = false;
    return true;
}

static bool read_state(struct gpu *gpu, char *line)
{
    if (!gpu || !take_state(gpu, &line) || !line)
        return false;
    TEXT_CLEAN(gpu->brand, strcmp(line, "-") == 0 ? "" : line);
    return true;
}

/* Before driver 570, CUDA lists one MIG instance and nothing beside it. */
static bool read_among(struct transcript *transcript, char *line)
{
    struct facts *facts = &transcript->facts;
    int gpus = take_number(&line), instances = take_number(&line);
    if (!transcript->gpu || gpus < 0 || instances < 0)
        return false;
    for (size_t i = 0; i < facts->gpu_count; i++) {
        size_t first = 0;
        while (strcmp(facts->gpus[first].pci, facts->gpus[i].pci) != 0)
            first++;
        gpus -= first == i || !gpu_is_mig(&facts->gpus[i]);
        instances -= strcmp(facts->gpus[i].pci, transcript->gpu->pci) == 0;
    }
    facts->is_partial |= gpus > 0 || instances > 0;
    return true;
}

static bool read_lost(struct transcript *transcript, char *line)
{
    struct facts *facts = &transcript->facts;
    const char *call = take_field(&line);
    int code = take_number(&line);
    bool is_listing = !transcript->listed && facts->gpu_count > 0;
    struct gpu *gpu = is_listing ? &facts->gpus[facts->gpu_count - 1] : transcript->gpu;
    if (!gpu || code <= 0)
        return false;
    gpu_fail(gpu, failure_make(FAILURE_CALL, call, code, ""));
    return true;
}

/* Only 209 says "wrong arch" for certain. Drivers use the vaguer codes for that too, but also for
 * an image that is newer than they are. */
static enum target_state classify(struct target target, int code, int arch,
                                  const struct driver_level *driver)
{
    if (code == CU_NO_BINARY_FOR_GPU)
        return TARGET_NO_KERNEL_IMAGE;
    if (!rules_fit(target, arch, driver->cuda))
        return failure_is_refusal(code) && target_first_toolkit(target) <= driver->cuda
                   ? TARGET_NO_KERNEL_IMAGE
                   : TARGET_UNTESTED;
    if (code == CU_JIT_COMPILER_NOT_FOUND || code == CU_JIT_COMPILATION_DISABLED)
        return TARGET_JIT_DISABLED;
    if (target.kind == PTX)
        return code == CU_UNSUPPORTED_PTX_VERSION ? TARGET_PTX_TOO_NEW : TARGET_ERROR;

    /* The first drivers for CUDA 11.0 load no cubin from a later 11.x, as ours are. */
    bool may_be_too_new = driver->cuda == CUDA(11, 0) && failure_is_refusal(code);
    return may_be_too_new ? TARGET_UNTESTED : TARGET_ERROR;
}

static bool read_result(struct transcript *transcript, const char *kind, char *line)
{
    struct gpu *gpu = transcript->gpu;
    struct target target;
    if (!gpu || transcript->has_left || !target_from_name(take_field(&line), &target))
        return false;
    if (strcmp(kind, "refused") != 0)
        return gpu_add_result(gpu, target, strcmp(kind, "ran") == 0 ? TARGET_OK : TARGET_UNTESTED);

    const char *call = take_field(&line);
    int code = take_number(&line);
    if (code <= 0)
        return false;
    enum target_state state = classify(target, code, gpu->arch, &transcript->facts.driver.level);
    if (target_state_is_trouble(state) && !gpu->failure.kind)
        gpu->failure = failure_make(FAILURE_CALL, call, code, target_name(target).text);
    return gpu_add_result(gpu, target, state);
}

/* A refusal means something only beside an image that ran. */
static void apply_controls(struct gpu *gpu, int driver_cuda)
{
    if (gpu_ran_any(gpu, PTX))
        return;
    if (!gpu_ran_any(gpu, CUBIN)) {
        struct failure none_ran = failure_make(FAILURE_OTHER, "cuModuleLoadData", 0,
                                               "the driver refused every image, even plain PTX");
        gpu_fail(gpu, gpu->failure.kind ? gpu->failure : none_ran);
        return;
    }
    /* Without its compiler, a driver may say that no PTX is for this GPU. */
    for (size_t i = 0; i < gpu->result_count; i++) {
        struct target_result *result = &gpu->results[i];
        if (result->target.kind != PTX || result->state != TARGET_NO_KERNEL_IMAGE ||
            !rules_fit(result->target, gpu->arch, driver_cuda))
            continue;
        result->state = TARGET_JIT_DISABLED;
        if (!gpu->failure.kind)
            gpu->failure = failure_make(FAILURE_CALL, "cuModuleLoadData", CU_NO_BINARY_FOR_GPU,
                                        target_name(result->target).text);
    }
}

static bool leave_gpu(struct transcript *transcript)
{
    if (!transcript->gpu || transcript->has_left)
        return false;
    apply_controls(transcript->gpu, transcript->facts.driver.level.cuda);
    return transcript->has_left = true;
}

void transcript_fail(struct transcript *transcript, struct failure failure)
{
    if (transcript->ended)
        return;
    transcript->ended = true;
    transcript->failure = failure;
    if (!transcript->listed)
        fail_driver(&transcript->facts, failure);
    else if (strcmp(transcript->step, LAST_STEP) == 0 && failure.kind != FAILURE_CALL)
        leave_gpu(transcript);
    else if (transcript->gpu && !transcript->has_left)
        gpu_fail(transcript->gpu, failure);
}

void transcript_add_clues(struct transcript *transcript, unsigned clues)
{
    transcript->failure.clues |= clues;
    if (!transcript->listed)
        fail_driver(&transcript->facts, transcript->failure);
    else if (transcript->gpu && transcript->gpu->state == GPU_FAILED)
        transcript->gpu->failure.clues |= clues;
}

static bool read_clue(struct transcript *transcript, char *line)
{
    int clue = text_find(clue_names, COUNT(clue_names), take_field(&line));
    if (clue >= 0)
        transcript_add_clues(transcript, CLUE(clue));
    return clue >= 0;
}

static bool read_ending(struct transcript *transcript, const char *kind, char *line)
{
    struct failure failure;
    if (strcmp(kind, "done") == 0 && transcript->listed)
        return transcript->ended = true;
    if (strcmp(kind, "error") == 0) {
        const char *call = take_field(&line);
        int code = take_number(&line);
        if (code <= 0)
            return false;
        failure = failure_make(FAILURE_CALL, call, code, take_field(&line));
    } else if (strcmp(kind, "wrong") == 0) {
        failure = failure_make(FAILURE_OTHER, transcript->step, 0, "");
        TEXT_SET(failure.detail, "the %s test gave a wrong value",
                 text_cleaned(take_field(&line)).text);
    } else if (strcmp(kind, "unloadable") == 0 && line) {
        failure = failure_make(FAILURE_LOAD, "dlopen", 0, line);
    } else if (strcmp(kind, "stuck") == 0) {
        failure = failure_make(FAILURE_TIMEOUT, "start", 0,
                               "an earlier probe is stuck in the driver and cannot be killed");
    } else {
        return false;
    }
    transcript_fail(transcript, failure);
    return true;
}

static bool read_line(struct transcript *transcript, char *line)
{
    struct driver *driver = &transcript->facts.driver;
    const char *kind = take_field(&line);
    transcript->is_asking = false;

    if (transcript->ended)
        return strcmp(kind, "clue") == 0 && read_clue(transcript, line);
    if (strcmp(kind, "step") == 0 && line)
        TEXT_CLEAN(transcript->step, line);
    else if (strcmp(kind, "library") == 0 && line)
        TEXT_CLEAN(driver->library, line);
    else if (strcmp(kind, "version") == 0 && line)
        TEXT_CLEAN(driver->level.version, line);
    else if (strcmp(kind, "no-jit") == 0)
        driver->level.lacks_jit = true;
    else if (strcmp(kind, "cuda") == 0)
        return read_cuda(&driver->level, line);
    else if (strcmp(kind, "gpu") == 0)
        return read_gpu(transcript, line);
    else if (strcmp(kind, "lost") == 0)
        return read_lost(transcript, line);
    else if (strcmp(kind, "listed") == 0)
        return transcript->listed = driver->level.cuda > 0;
    else if (strcmp(kind, "at") == 0)
        return read_visit(transcript, line);
    else if (strcmp(kind, "state") == 0)
        return read_state(transcript->gpu, line);
    else if (strcmp(kind, "among") == 0)
        return read_among(transcript, line);
    else if (strcmp(kind, "ask") == 0)
        return transcript->is_asking = transcript->gpu != NULL;
    else if (!strcmp(kind, "ran") || !strcmp(kind, "skipped") || !strcmp(kind, "refused"))
        return read_result(transcript, kind, line);
    else if (strcmp(kind, "left") == 0)
        return leave_gpu(transcript);
    else if (strcmp(kind, "peers") == 0 && line)
        transcript->peers = strcmp(line, "ok") == 0 ? PEER_OK : PEER_UNSUPPORTED;
    else
        return read_ending(transcript, kind, line);
    return true;
}

bool transcript_read_line(struct transcript *transcript, char *line)
{
    if (read_line(transcript, line))
        return true;
    transcript_fail(transcript, failure_make(FAILURE_OTHER, transcript->step, 0,
                                             "its output made no sense, or named too many GPUs"));
    return false;
}
