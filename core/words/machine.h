/* The state of a machine and of its GPUs in words, whatever the build. */
#pragma once

#include "core/machine/view.h"
#include "core/words/failure.h"

/* What ran on a GPU, or why nothing did. */
void explain_gpu(const struct gpu *gpu, struct explanation *explanation);

/* For facts without a GPU. */
void explain_no_gpu(const struct driver *driver, const struct view *view,
                    struct explanation *explanation);

/* Appends "sm_70 and sm_75, and PTX up to compute_75"; false if no image ran. */
bool name_what_ran(const struct gpu *gpu, char *to, size_t size);

/* Why a busy GPU takes no launch, to follow "it is". */
const char *name_busy_state(const struct gpu *gpu);
