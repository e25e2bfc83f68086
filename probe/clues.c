#include "probe/clues.h"

#include "core/machine/failure.h"
#include "probe/management.h"
#include "probe/output.h"

#include <stdlib.h>
#include <unistd.h>

static void say_clue(enum clue clue)
{
    say("clue %s", clue_names[clue]);
}

/* The code goes first, since NVML may hang where the driver is broken. */
void conclude_with_clues(int result)
{
    say("error cuInit %d", result);
    if (result == CU_INVALID_DEVICE && !getenv("CUDA_VISIBLE_DEVICES") &&
        !getenv("CUDA_DEVICE_ORDER"))
        say_clue(CLUE_NO_GPUS_CHOSEN);
    if (result == CU_SYSTEM_NOT_READY && nvml_start() == NVML_WORKS && nvml_awaits_attestation())
        say_clue(CLUE_AWAITS_ATTESTATION);
    if (result == CU_COMPAT_NOT_SUPPORTED_ON_DEVICE && nvml_start() != NVML_IS_ABSENT)
        say_clue(nvml_start() == NVML_WORKS ? CLUE_NVML_WORKS : CLUE_NVML_MISMATCH);
    _exit(EXIT_SUCCESS);
}
