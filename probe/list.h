/* Lists the GPUs, which needs no context. */
#pragma once

#include "core/util/base.h"
#include "probe/cuda_api.h"

#include <stdbool.h>

struct listed_gpu {
    CUdevice device;
    char uuid[48];
    char pci[24];
    int minor;
    bool is_lost;
};

/* Says each GPU, and returns how many there are. */
int list_gpus(struct listed_gpu gpus[MAX_GPUS]);

/* Turns to one of them and says its present state. True if a context there would harm no job. */
bool visit_gpu(const struct listed_gpu *gpus, int index);
