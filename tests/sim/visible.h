/* Which devices this process gets, and in what order. */
#ifndef SIM_VISIBLE_H
#define SIM_VISIBLE_H

#include "scenario.h"

/* A whole GPU, or one MIG instance of it. */
struct device {
    const struct gpu *gpu;
    const char *uuid;
    const char *mig_profile; /* NULL for a whole GPU */
    int instance;            /* from 1 */
};

struct device_list {
    int count;
    struct device at[MAX_GPUS];
};

/* Applies device nodes, CUDA_DEVICE_ORDER, CUDA_VISIBLE_DEVICES and MIG. Returns cuInit's code. */
int find_visible_devices(struct device_list *visible);

#endif
