#include "core/words/needs.h"

#include "core/words/kernels.h"
#include "core/words/remedy.h"

static void explain_missing_library(const struct build *build, const struct need *need,
                                    struct explanation *explanation)
{
    int own = CUDA_MAJOR(need->code.toolkit);
    bool is_library = need->kind == NEED_LIBRARY;
    if (is_library)
        SAY("The build needs %s, which is neither in its environment nor on the library path.",
            need->name);
    if (build->companion_cuda && own && own != CUDA_MAJOR(build->companion_cuda))
        SAY("%s is for CUDA %d, but its %s is for CUDA %s.", is_library ? " It" : "The build", own,
            build->companion, cuda_name(build->companion_cuda).text);
}

static void explain_no_compiler(const struct gpu *gpu, const struct need *need,
                                struct explanation *explanation)
{
    bool is_too_new = need->compiler.cuda > arch_describe(gpu->arch).last_toolkit;
    if (!need->found)
        SAY("There is no %s to compile kernels with.", need->name);
    else
        SAY("This compiler is from CUDA %s, which %s sm_%d.", cuda_name(need->compiler.cuda).text,
            is_too_new ? "has dropped" : "does not know", gpu->arch);
    if (need->found && !need->compiler.falls_back_to_ptx)
        SAY(" It stops with \"Value 'sm_%d' is not defined for option 'gpu-name'\".", gpu->arch);
}

/* False for the doubts that the judge itself has. */
static bool explain_doubt(const struct gpu *gpu, const struct result *result,
                          struct explanation *explanation)
{
    const struct need *need = result->need;
    if (need->kind == NEED_ANY_PACKAGE) {
        SAY("The environment is empty: no packages have been installed in it.");
        FIX("install the packages, or name the environment that has them.");
    } else if (result->circumstance == HOLDS_NO_KERNELS && need->name) {
        SAY("No kernels were found, but %s needs %s, which is nowhere to be seen.", need->origin,
            need->name);
        FIX("put that library on LD_LIBRARY_PATH, or check the library itself.");
    } else if (result->circumstance == HOLDS_NO_KERNELS) {
        SAY("No kernels were found, but the code may load or compile some when it runs.");
        FIX("check the library or the package that has the kernels.");
    } else if (result->circumstance == ONLY_SIDE_FITS) {
        SAY("This file is made for this GPU, but the one with the most targets has none for it.");
        FIX("see in cuprobe scan which files fit, and whether those are all that you use.");
    } else if (result->circumstance == COMPILER_IS_UNREAD) {
        SAY("This compiler does not say which CUDA it is from.");
        FIX("run it with --version, and see whether that CUDA knows sm_%d.", gpu->arch);
    } else if (result->circumstance == GPU_IS_UNSUPPORTED) {
        SAY("This compiler knows sm_%d, but %s does not support GPUs that old.", gpu->arch,
            need->title);
        FIX("use a GPU from sm_%d on, or try your kernels.", need->compiler.oldest_arch);
    }
    return explanation->message[0];
}

static void explain_code(const struct question *question, const struct result *result,
                         struct explanation *explanation)
{
    struct image made;
    struct code code = result->need ? decide_code(result->need, question->gpu->arch, &made)
                                    : question->build->code;
    explain_kernels(question, &code, result, explanation);
}

static void explain_reason(const struct question *question, const struct result *result,
                           struct explanation *explanation)
{
    const struct need *need = result->need;
    switch (result->reason) {
    case REASON_UNREADABLE:
        SAY("The file %s.", need->damage);
        break;
    case REASON_UNKNOWN_RELEASE:
        SAY("Its targets are not in cuprobe's table of %s.", torch_table_date);
        FIX("download the wheel (pip download --no-deps), and check that file.");
        break;
    case REASON_WRONG_PLATFORM:
        SAY("The build is for %s, and the machine is %s.", question->build->platform,
            question->machine->platform);
        break;
    case REASON_CPU_ONLY:
        SAY("The build is for %s, and has no CUDA code.",
            need->title ? need->title : "the CPU only");
        break;
    case REASON_MISSING_LIBRARY:
        explain_missing_library(question->build, need, explanation);
        break;
    case REASON_NO_COMPILER:
        explain_no_compiler(question->gpu, need, explanation);
        break;
    case REASON_DRIVER_BROKEN:
        SAY("The run path of %s leads to this stub of the driver, which is only for linking.",
            need->origin);
        break;
    default:
        if (result->reason != REASON_UNDECIDED ||
            !explain_doubt(question->gpu, result, explanation))
            explain_code(question, result, explanation);
    }
}

void explain_result(const struct question *question, const struct result *result,
                    struct explanation *explanation)
{
    struct result fault = *result;
    if (result->doubted)
        fault.reason = result->doubted;
    explanation->message[0] = explanation->fix[0] = '\0';
    explain_reason(question, &fault, explanation);
    explain_remedy(question, &fault, explanation);
    if (result->doubted)
        SAY(" The rest of the build runs, and may or may not use this file here.");
    explanation->reason = result->reason;
}

const char *need_kind_name(const struct need *need)
{
    static const char *const names[] = {
        [NEED_KERNELS] = "kernels",      [NEED_LIBRARY] = "library",
        [NEED_COMPILER] = "compiler",    [NEED_COMPANION] = "companion",
        [NEED_REAL_DRIVER] = "driver",   [NEED_CUDA_CODE] = "cuda-code",
        [NEED_READABLE] = "file",        [NEED_KNOWN_RELEASE] = "release",
        [NEED_ANY_PACKAGE] = "packages",
    };
    return names[need->kind];
}

const char *need_class_name(const struct need *need)
{
    return need->class == REQUIRED    ? "required"
           : need->class == UNCLASSED ? "unclassed"
                                      : "optional";
}

struct quotation need_describe_rule(const struct need *need)
{
    static const char *const rules[] = {
        [RULE_EVERY_BUILD] = "every build needs it",
        [RULE_LISTED] = "they are the targets in its list",
        [RULE_MAIN_KERNELS] = "they are the build's main kernels",
        [RULE_PROGRAM] = "they are a program's own, or in a library that it loads",
        [RULE_DOES_THE_WORK] = "they are in a linked library that dwarfs the build's own kernels",
        [RULE_OTHER_KERNELS] = "they are in another file than the main kernels",
        [RULE_BORROWED] = "they are in a library that is not the build's own",
        [RULE_UNLOADED] = "no program in the folder is seen to load this file",
        [RULE_EXTENDS] = "an extension should be for the same major CUDA as what it extends",
        [RULE_LINKED] = "the file is linked to it, or to a library that is",
    };
    struct quotation words;
    const struct trait *row = need->row;
    if (need->rule == RULE_ROW)
        TEXT_SET(words.text, "cuprobe's table has the row \"%s %s\" (source: %s)", row->kind_name,
                 row->value, row->source);
    else
        TEXT_SET(words.text, "%s", rules[need->rule]);
    return words;
}
