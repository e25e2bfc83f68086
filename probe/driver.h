/* libcuda, opened at run time. */
#pragma once

#include "probe/cuda_api.h"

#include <stdbool.h>

#define DECLARE(name, ...) CUresult (*name)(__VA_ARGS__);
extern struct cuda {
    CUDA_REQUIRED_CALLS(DECLARE)
    CUDA_PEER_CALLS(DECLARE)
    CUDA_OPTIONAL_CALLS(DECLARE)
} cuda;
#undef DECLARE

/* Makes a driver call whose failure ends the probe. */
#define MUST(name, ...) cuda_must(#name, cuda.name(__VA_ARGS__))
void cuda_must(const char *call, CUresult result);

/* Loads and initialises the driver, or ends the probe. Returns the CUDA version it supports. */
int cuda_start(void);

/* Looks up CUDA_PEER_CALLS, or ends the probe. */
void cuda_require_peer_calls(void);

/* Whether the driver would look in vain for its PTX compiler. Only a launch can say for certain. */
bool cuda_lacks_jit(void);
