/* The view of the calling process. */
#pragma once

#include "core/machine/view.h"
#include "host/libcuda.h"

/* The view borrows strings from the environment. */
void asker_view(struct view *view);

/* A file name that two processes share only if CUDA shows them the same GPUs. */
struct word asker_key(const struct view *view, const struct driver_files *files);
