#include "core/judge/decide.h"

static bool runs(struct result result)
{
    return reason_verdict(result.reason) == VERDICT_RUNS;
}

static bool fails(struct result result)
{
    return reason_verdict(result.reason) == VERDICT_FAILS;
}

static int severity(struct result result)
{
    return reason_severity(result.reason);
}

static struct result result_of(const struct need *need, enum reason reason,
                               enum circumstance because)
{
    return (struct result){.reason = reason, .circumstance = because, .need = need};
}

/* The newest arch up to `arch` that this toolkit compiles for; 0 if there is none. */
static int newest_compiled_arch(int toolkit, int arch)
{
    if (toolkit > arch_describe(arch).last_toolkit)
        return 0;
    for (; arch >= MIN_ARCH; arch--) {
        struct arch known = arch_describe(arch);
        if (arch_is_known(arch) && known.first_toolkit <= toolkit && toolkit <= known.last_toolkit)
            return arch;
    }
    return 0;
}

struct code decide_code(const struct need *need, int arch, struct image *made)
{
    if (need->kind != NEED_COMPILER)
        return need->code;
    int cuda = need->compiler.cuda, nearest = newest_compiled_arch(cuda, arch);
    bool gives_up = !nearest || (nearest != arch && !need->compiler.falls_back_to_ptx);
    *made = (struct image){.target = target_make(nearest == arch ? CUBIN : PTX, nearest, 0)};
    return (struct code){made, !gives_up, .toolkit = cuda, .newest_toolkit = cuda};
}

static struct result decide_kernels(const struct question *question, const struct need *need,
                                    const struct code *code)
{
    struct result result = judge(question, code);
    result.need = need;
    return result;
}

static struct result decide_compiler(const struct question *question, const struct need *need)
{
    struct image made;
    struct code code = decide_code(need, question->gpu->arch, &made);
    if (need->found && !need->compiler.cuda)
        return result_of(need, REASON_UNDECIDED, COMPILER_IS_UNREAD);
    if (!need->found || !code.image_count)
        return result_of(need, REASON_NO_COMPILER, PLAINLY);

    struct result result = decide_kernels(question, need, &code);
    if (runs(result) && question->gpu->arch < need->compiler.oldest_arch)
        return result_overrule(result, REASON_UNDECIDED, GPU_IS_UNSUPPORTED);
    return result;
}

/* For a need that no GPU has a say in. */
static struct result decide_alone(const struct build *build, const struct need *need)
{
    static const enum reason if_unmet[] = {
        [NEED_LIBRARY] = REASON_MISSING_LIBRARY,   [NEED_COMPANION] = REASON_MISSING_LIBRARY,
        [NEED_REAL_DRIVER] = REASON_DRIVER_BROKEN, [NEED_CUDA_CODE] = REASON_CPU_ONLY,
        [NEED_READABLE] = REASON_UNREADABLE,       [NEED_KNOWN_RELEASE] = REASON_UNKNOWN_RELEASE,
        [NEED_ANY_PACKAGE] = REASON_UNDECIDED,
    };
    bool is_met = need->kind == NEED_COMPANION
                      ? CUDA_MAJOR(need->code.toolkit) == CUDA_MAJOR(build->companion_cuda)
                      : need->kind == NEED_LIBRARY && need->found;
    return result_of(need, is_met ? REASON_NATIVE : if_unmet[need->kind], PLAINLY);
}

struct result decide_need(const struct question *question, const struct need *need)
{
    if (need->kind == NEED_COMPILER)
        return decide_compiler(question, need);
    if (need->code.image_count)
        return decide_kernels(question, need, &need->code);
    return need->kind == NEED_KERNELS ? result_of(need, REASON_UNDECIDED, HOLDS_NO_KERNELS)
                                      : decide_alone(question->build, need);
}

bool need_applies(const struct need *need, int arch)
{
    return arch >= need->compiler.first_arch &&
           (!need->compiler.end_arch || arch < need->compiler.end_arch);
}

/* For two things that both have to work. Only trouble changes which one is named, so that a
 * library that needs the JIT does not make a whole package look slow. Programs are equals. */
static struct result both(struct result first, struct result second)
{
    bool names_second = second.need->rule == RULE_PROGRAM
                            ? reason_outranks(second.reason, first.reason)
                            : !runs(second) && severity(second) > severity(first);
    struct result result = names_second ? second : first;
    result.driver = rules_stricter_minimum(first.driver, second.driver);
    return result;
}

/* A place among a build's needs. Each function below moves it past what it has decided. */
struct cursor {
    const struct question *question;
    const struct need *at, *end;
};

static struct cursor cursor_for(const struct question *question)
{
    const struct build *build = question->build;
    return (struct cursor){question, build->needs, build->needs + build->need_count};
}

static struct result decide_option(struct cursor *cursor)
{
    struct result result = decide_need(cursor->question, cursor->at++);
    while (cursor->at < cursor->end && cursor->at->place == IN_SAME_OPTION) {
        struct result next = decide_need(cursor->question, cursor->at++);
        /* No other driver would bring a library, so its lack comes before a driver's fault. */
        bool is_lack = next.reason == REASON_MISSING_LIBRARY && result.reason != next.reason;
        result = is_lack && result.reason != REASON_NO_KERNEL_IMAGE ? next : both(result, next);
    }
    return result;
}

/* Between two options. Where both fail, one that a newer driver would mend says more. */
static bool is_better(struct result a, struct result b)
{
    if (severity(a) != severity(b))
        return severity(a) < severity(b);
    if (!a.via.arch || !b.via.arch)
        return a.via.arch;
    return a.driver.cuda < b.driver.cuda;
}

static struct result decide_choice(struct cursor *cursor)
{
    struct result best = decide_option(cursor);
    while (cursor->at < cursor->end && cursor->at->place == STARTS_OPTION) {
        struct result other = decide_option(cursor);
        if (is_better(other, best))
            best = other;
    }
    return best;
}

/* Moves to the next choice of one of these classes that the GPU has. False if there is none. */
static bool find_choice(struct cursor *cursor, enum need_class first, enum need_class last)
{
    for (; cursor->at < cursor->end; cursor->at++)
        if (cursor->at->place == STARTS_CHOICE && cursor->at->class >= first &&
            cursor->at->class <= last && need_applies(cursor->at, cursor->question->gpu->arch))
            return true;
    return false;
}

/* Whether code that the build may or may not use puts the result in doubt. */
static struct result weigh_unclassed(const struct question *question, struct result result)
{
    bool lacks_image =
        result.reason == REASON_NO_KERNEL_IMAGE && result.need->rule == RULE_MAIN_KERNELS;
    for (struct cursor cursor = cursor_for(question); find_choice(&cursor, UNCLASSED, UNCLASSED);) {
        struct result side = decide_choice(&cursor);
        /* Code that fits was built to be used here, but only the package knows whether it is. */
        if (runs(result) && fails(side) && side.via.arch) {
            side.doubted = side.reason;
            return result_overrule(side, REASON_UNDECIDED, side.circumstance);
        }
        /* With a file for this very GPU, the widest may be just another specialised one. */
        if (lacks_image && runs(side) && side.via.suffix == 'a')
            return result_overrule(side, REASON_UNDECIDED, ONLY_SIDE_FITS);
    }
    return result;
}

bool decide_without_gpu(const struct build *build, struct result *result)
{
    if (build->needs->kind < NEED_CUDA_CODE)
        return false;
    *result = decide_alone(build, build->needs);
    return true;
}

struct result decide(const struct question *question)
{
    struct result result;
    if (decide_without_gpu(question->build, &result) || judge_gpu_alone(question, &result))
        return result;

    struct cursor cursor = cursor_for(question);
    find_choice(&cursor, REQUIRED, REQUIRED);
    result = decide_choice(&cursor);
    while (find_choice(&cursor, REQUIRED, REQUIRED))
        result = both(result, decide_choice(&cursor));
    return weigh_unclassed(question, result);
}

void decide_unusable(const struct question *question, result_visitor *visit, void *context)
{
    for (struct cursor cursor = cursor_for(question); find_choice(&cursor, UNCLASSED, OPTIONAL);) {
        struct result side = decide_choice(&cursor);
        if (!runs(side))
            visit(question, side, context);
    }
}
