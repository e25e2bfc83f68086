/* What only NVML knows without a context. Machines may lack it, so each answer is optional. */
#pragma once

#include "core/util/text.h"

enum nvml_state {
    NVML_IS_ABSENT, /* or fails in some other way than the next */
    NVML_IS_MISMATCHED,
    NVML_WORKS,
};

struct nvml_gpu {
    int minor;         /* -1 if not known */
    struct word brand; /* "-" if not known */
    bool nearly_full;
    int instances; /* for a MIG instance, how many its GPU has; else 0 */
    int lost;      /* NVML's code for a GPU that fell off the bus or needs a reset; else 0 */
};

/* Only the first call starts it. */
enum nvml_state nvml_start(void);

bool nvml_driver_version(char *version, unsigned size);

/* 0 if not known. */
int nvml_count_gpus(void);

struct nvml_gpu nvml_describe(const char *uuid, const char *pci);

/* Whether confidential computing is on, and the GPUs have not been set ready. */
bool nvml_awaits_attestation(void);
