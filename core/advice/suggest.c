#include "core/advice/suggest.h"

#include "core/advice/torch_pick.h"

#include <string.h>
#include <sys/param.h>

#define SAY(...)        TEXT_APPEND(suggestion->message, __VA_ARGS__)
#define ADD(which, ...) TEXT_APPEND(suggestion->values[which], __VA_ARGS__)

const char *const suggested_names[] = {
    [OLDEST_CUDA] = "oldest-cuda",     [NATIVE_CUDA] = "native-cuda",
    [NEWEST_CUDA] = "newest-cuda",     [OLDEST_DRIVER] = "oldest-driver",
    [NEWEST_DRIVER] = "newest-driver", [TORCH_ARCH_LIST] = "torch-arch-list",
    [CMAKE_ARCHS] = "cmake-archs",     [GENCODE] = "gencode",
    [OLDEST_TORCH] = "oldest-torch",   [NEWEST_TORCH] = "newest-torch",
    [PIP_ARGUMENTS] = "pip-arguments",
};

/* The GPUs, from old to new. */
struct crowd {
    size_t count;
    struct question questions[MAX_GPUS];
};

static bool all_get(const struct crowd *crowd, const struct code *code, enum reason worst)
{
    for (size_t i = 0; i < crowd->count; i++)
        if (reason_severity(judge(&crowd->questions[i], code).reason) > reason_severity(worst))
            return false;
    return true;
}

/* Every image that a toolkit can make, of one kind or of both. */
static void make_everything(int toolkit, bool with_ptx, struct code *code)
{
    *code = (struct code){code->images, .toolkit = toolkit, .newest_toolkit = toolkit};
    for (size_t i = 0; i < arch_count; i++) {
        if (toolkit < archs[i].first_toolkit || toolkit > archs[i].last_toolkit)
            continue;
        code_add(code, (struct image){.target = target_make(CUBIN, archs[i].arch, 0)});
        if (with_ptx)
            code_add(code, (struct image){.target = target_make(PTX, archs[i].arch, 0)});
    }
}

static bool knows_all(const struct crowd *crowd, int toolkit)
{
    for (size_t i = 0; i < crowd->count; i++) {
        struct arch arch = arch_describe(crowd->questions[i].gpu->arch);
        if (!arch_is_known(arch.arch) || toolkit < arch.first_toolkit ||
            toolkit > arch.last_toolkit)
            return false;
    }
    return true;
}

struct toolkit_range {
    int oldest, native, newest;
    int newest_with_ptx;
};

static struct toolkit_range find_toolkits(const struct crowd *crowd)
{
    struct toolkit_range range = {0};
    struct code code = CODE_WITH_ROOM;
    for (size_t i = toolkit_count; i-- > 0;) {
        int cuda = toolkits[i].cuda;
        if (cuda == CUDA_WITHOUT_TOOLKIT)
            continue;
        make_everything(cuda, true, &code);
        if (!range.newest_with_ptx && all_get(crowd, &code, REASON_JIT))
            range.newest_with_ptx = cuda;
        make_everything(cuda, false, &code);
        if (!all_get(crowd, &code, REASON_NATIVE))
            continue;
        range.oldest = cuda;
        range.newest = MAX(range.newest, cuda);
        if (knows_all(crowd, cuda))
            range.native = cuda;
    }
    return range;
}

/* The fewest cubins, each as new as its oldest GPU allows. `toolkit` is 0 for any. */
static void choose_cubins(const struct crowd *crowd, int toolkit, struct code *code)
{
    struct code everything = CODE_WITH_ROOM;
    make_everything(toolkit, false, &everything);
    code_set_toolkit(code, CUDA(8, 0), true);

    for (size_t i = 0; i < crowd->count; i++) {
        struct question question = crowd->questions[i];
        if (judge(&question, code).reason == REASON_NATIVE)
            continue;
        int arch = toolkit ? judge(&question, &everything).via.arch : question.gpu->arch;
        code_add(code, (struct image){.target = target_make(CUBIN, arch, 0)});
    }
}

static void suggest_flags(const struct code *code, struct suggestion *suggestion)
{
    for (size_t i = 0; i < code->image_count; i++) {
        int arch = code->images[i].target.arch;
        ADD(TORCH_ARCH_LIST, "%s%s", i ? ";" : "", arch_name(arch).text);
        ADD(CMAKE_ARCHS, "%s%d-real", i ? ";" : "", arch);
        ADD(GENCODE, "%s-gencode=arch=compute_%d,code=sm_%d", i ? " " : "", arch, arch);
    }
}

/* The GPUs that bound a set from below and from above. */
struct extremes {
    struct arch newest, first_dropped, first_without_driver;
    bool has_jetson;
    int unknown_arch;
};

static struct extremes find_extremes(const struct facts *facts)
{
    struct arch first = arch_describe(facts->gpus->arch);
    struct extremes found = {first, first, first, false, 0};
    for (size_t i = 0; i < facts->gpu_count; i++) {
        struct arch arch = arch_describe(facts->gpus[i].arch);
        if (arch.first_toolkit > found.newest.first_toolkit)
            found.newest = arch;
        if (arch.last_toolkit < found.first_dropped.last_toolkit)
            found.first_dropped = arch;
        if (arch.last_driver < found.first_without_driver.last_driver)
            found.first_without_driver = arch;
        found.has_jetson |= arch.jetson;
        found.unknown_arch = arch_is_known(arch.arch) ? found.unknown_arch : arch.arch;
    }
    return found;
}

static void suggest_drivers(const struct extremes *extremes, struct suggestion *suggestion)
{
    int oldest = extremes->newest.first_toolkit,
        newest = extremes->first_without_driver.last_driver;
    const char *first = toolkit_find(oldest)->driver;
    if (extremes->has_jetson) {
        SAY(" A Jetson's driver comes with its JetPack.");
    } else if (oldest > newest) {
        SAY(" No one driver supports both %s and %s, so they cannot share a machine.",
            arch_name(extremes->first_without_driver.arch).text,
            arch_name(extremes->newest.arch).text);
    } else if (!extremes->unknown_arch) {
        ADD(OLDEST_DRIVER, "%s", first ? first : "");
        if (newest != CUDA_NO_LIMIT)
            ADD(NEWEST_DRIVER, "%d",
                text_take_number(&(const char *){toolkit_find(newest)->driver}));
    }
}

static void say_why_uncovered(const struct crowd *crowd, const struct extremes *extremes,
                              int newest_with_ptx, struct suggestion *suggestion)
{
    SAY(" No one build has a cubin for each of these GPUs.");
    if (extremes->newest.first_toolkit > extremes->first_dropped.last_toolkit)
        SAY(" CUDA %s is the last for %s, and %s needs %s.",
            cuda_name(extremes->first_dropped.last_toolkit).text,
            arch_name(extremes->first_dropped.arch).text, arch_name(extremes->newest.arch).text,
            cuda_name(extremes->newest.first_toolkit).text);
    if (newest_with_ptx)
        SAY(" One from CUDA %s with PTX would run, through the JIT.",
            cuda_name(newest_with_ptx).text);

    for (size_t i = 0; i < crowd->count; i++) {
        const struct question *question = &crowd->questions[i];
        struct arch arch = arch_describe(question->gpu->arch);
        int driver = question->driver->cuda;
        if (driver && (driver < arch.first_toolkit || driver > arch.last_driver)) {
            SAY(" A driver for CUDA %s does not support %s.", cuda_name(driver).text,
                arch_name(arch.arch).text);
            return;
        }
    }
}

static void suggest_torch(const struct crowd *crowd, const char *platform,
                          struct suggestion *suggestion)
{
    if (!platform[0]) {
        SAY(" These machines need PyTorch for several platforms; --platform chooses one.");
        return;
    }
    struct torch_wish wish = {crowd->questions, crowd->count, platform};
    struct torch_release newest = torch_newest(&wish);
    if (!newest.wheel) {
        SAY(" No one PyTorch release for %s runs on them all.", platform);
        return;
    }
    ADD(OLDEST_TORCH, "torch==%s", torch_version(torch_oldest(&wish)).text);
    ADD(NEWEST_TORCH, "torch==%s", torch_version(newest).text);
    torch_pip_arguments(newest, suggestion->values[PIP_ARGUMENTS], sizeof *suggestion->values);
}

static void gather(const struct facts *facts, const struct view *view, struct crowd *crowd)
{
    crowd->count = 0;
    for (size_t i = 0; i < facts->gpu_count; i++) {
        size_t at = crowd->count++;
        for (; at > 0 && crowd->questions[at - 1].gpu->arch > facts->gpus[i].arch; at--)
            crowd->questions[at] = crowd->questions[at - 1];
        crowd->questions[at] = question_about(facts, i, view);
    }
}

void suggest(const struct facts *facts, struct suggestion *suggestion)
{
    struct view view = {0};
    struct crowd crowd;
    struct code cubins = CODE_WITH_ROOM;
    *suggestion = (struct suggestion){0};
    gather(facts, &view, &crowd);

    struct extremes extremes = find_extremes(facts);
    struct toolkit_range range = find_toolkits(&crowd);
    suggestion->is_covered = range.oldest || (extremes.unknown_arch &&
                                              extremes.first_dropped.last_toolkit == CUDA_NO_LIMIT);
    if (range.oldest) {
        ADD(OLDEST_CUDA, "%s", cuda_name(range.oldest).text);
        ADD(NATIVE_CUDA, "%s", range.native ? cuda_name(range.native).text : "");
        ADD(NEWEST_CUDA, "%s", cuda_name(range.newest).text);
    } else if (suggestion->is_covered) {
        SAY(" %s is newer than cuprobe's tables, which do not say what toolkit it needs.",
            arch_name(extremes.unknown_arch).text);
    } else {
        say_why_uncovered(&crowd, &extremes, range.newest_with_ptx, suggestion);
    }
    if (suggestion->is_covered) {
        choose_cubins(&crowd, range.native ? range.native : range.newest, &cubins);
        suggest_flags(&cubins, suggestion);
    }
    suggest_drivers(&extremes, suggestion);
    suggest_torch(&crowd, facts->platform, suggestion);

    /* Each sentence came with a space before it. */
    memmove(suggestion->message, suggestion->message + 1, strlen(suggestion->message));
}
