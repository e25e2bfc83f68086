/* What a package says of its own build in a file like PyTorch's version.py. */
#pragma once

#include "client/scan/trees/tree.h"

struct stated_version {
    char version[64];          /* "2.5.1+cu124"; empty if the file could not be read */
    int cuda;                  /* 0 unless it is for CUDA */
    const char *other_backend; /* ROCM or XPU; or NULL */
};

struct stated_version stated_version_read(struct node *file);
