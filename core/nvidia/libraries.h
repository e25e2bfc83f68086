/* NVIDIA's shared libraries, by their names. */
#pragma once

#include "core/nvidia/tables.h"

enum library_use {
    USE_KERNELS,  /* whoever links to it launches its kernels, so they have to fit */
    USE_PRESENCE, /* it has no kernels, or only for features that most programs do without */
    USE_DRIVER,   /* it comes with the driver, not with the build */
};

struct nvidia_library {
    const char *stem; /* how its name starts, after any "lib" */
    const char *title;
    enum library_use use;
};

/* For the name of one of NVIDIA's shared libraries or DLLs; NULL for any other. */
const struct nvidia_library *nvidia_library(const char *file_name);

/* The toolkit that a name such as "libcudart.so.12" or "cudart64_102.dll" implies; else 0. */
int nvidia_runtime_version(const char *file_name);
