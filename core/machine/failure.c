#include "core/machine/failure.h"

#include <errno.h>

const char *const failure_kind_names[] = {
    [FAILURE_NONE] = "none",       [FAILURE_CALL] = "call",   [FAILURE_LOAD] = "load",
    [FAILURE_TIMEOUT] = "timeout", [FAILURE_CRASH] = "crash", [FAILURE_OTHER] = "other",
};

const char *const clue_names[] = {
    [CLUE_NVML_WORKS] = "nvml-works",
    [CLUE_NVML_MISMATCH] = "nvml-mismatch",
    [CLUE_AWAITS_ATTESTATION] = "awaits-attestation",
    [CLUE_NO_GPUS_CHOSEN] = "no-gpus-chosen",
    [CLUE_ADDRESS_LIMIT] = "address-limit",
    [CLUE_DESCRIPTOR_LIMIT] = "descriptor-limit",
    [CLUE_PROCESS_LIMIT] = "process-limit",
    [CLUE_NOT_RETRIED] = "not-retried",
};

struct failure failure_make(enum failure_kind kind, const char *call, int code, const char *detail)
{
    struct failure failure = {.kind = kind, .code = code};
    TEXT_CLEAN(failure.call, call);
    TEXT_CLEAN(failure.detail, detail);
    return failure;
}

bool failure_is_refusal(int code)
{
    return code == CU_INVALID_IMAGE || code == CU_NO_BINARY_FOR_GPU || code == CU_INVALID_PTX ||
           code == CU_JIT_COMPILER_NOT_FOUND || code == CU_UNSUPPORTED_PTX_VERSION ||
           code == CU_JIT_COMPILATION_DISABLED || code == CU_INVALID_SOURCE || code == CU_NOT_FOUND;
}

bool failure_may_come_from_limits(const struct failure *failure)
{
    int code = failure->code;
    if (failure->kind == FAILURE_CALL)
        return code == CU_OUT_OF_MEMORY || code == CU_NOT_INITIALIZED ||
               code == CU_OPERATING_SYSTEM || code == CU_UNKNOWN;
    bool exited_early = failure->kind == FAILURE_OTHER && code != 0;
    return exited_early || failure->kind == FAILURE_LOAD || failure->kind == FAILURE_CRASH;
}

bool failure_may_come_from_crowding(const struct failure *failure)
{
    return failure->kind == FAILURE_CALL &&
           (failure->code == CU_OUT_OF_MEMORY || failure->code == CU_DEVICE_UNAVAILABLE);
}

unsigned failure_clue_of_errno(int error)
{
    return error == EAGAIN   ? CLUE(CLUE_PROCESS_LIMIT)
           : error == EMFILE ? CLUE(CLUE_DESCRIPTOR_LIMIT)
                             : 0;
}

void failure_describe(const struct failure *failure, char *to, size_t size)
{
    if (failure->kind == FAILURE_CALL)
        text_set(to, size, "%s returned %d", failure->call, failure->code);
    else if (failure->kind == FAILURE_TIMEOUT && !failure->detail[0])
        text_set(to, size, "it hung at %s", failure->call);
    else if (failure->kind == FAILURE_CRASH)
        text_set(to, size, "it died of signal %d at %s", failure->code, failure->call);
    else
        text_set(to, size, "%s", failure->detail);
    if (failure->kind == FAILURE_CALL && failure->detail[0])
        text_append(to, size, " for %s", failure->detail);
}
