// The driver API through dlopen, with the types of cuda.h. Every program here ends by printing
// one line, "WORD NUMBER": "ok 0", a figure, or the call that failed and its code.
#pragma once

#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

// From CUDA 13 on, cuda.h declares only a later version of this one.
extern "C" CUresult cuCtxCreate_v2(CUcontext *, unsigned, CUdevice);

static const unsigned kernel_input = 0x5eed1234;

static inline void check(const char *call, int code)
{
    if (code != 0) {
        printf("%s %d\n", call, code);
        exit(1);
    }
}

static inline void *driver_symbol(const char *name)
{
    static void *library = dlopen("libcuda.so.1", RTLD_NOW);
    check("dlopen", library == NULL);

    void *symbol = dlsym(library, name);
    check("dlsym", symbol == NULL);
    return symbol;
}

#define TRY(name, ...)  ((decltype(name) *)driver_symbol(#name))(__VA_ARGS__)
#define CALL(name, ...) check(#name, TRY(name, __VA_ARGS__))

static inline CUdevice first_device()
{
    CUdevice device;

    CALL(cuInit, 0);
    CALL(cuDeviceGet, &device, 0);
    return device;
}

static inline CUcontext create_context()
{
    CUcontext context;

    CALL(cuCtxCreate_v2, &context, 0, first_device());
    return context;
}

static inline void launch_image(const void *image, const char *name)
{
    CUmodule module;
    CUfunction function;
    CUdeviceptr out;
    unsigned value = kernel_input, output;
    void *parameters[] = {&out, &value};

    CALL(cuMemAlloc_v2, &out, sizeof output);
    CALL(cuModuleLoadData, &module, image);
    CALL(cuModuleGetFunction, &function, module, name);
    CALL(cuLaunchKernel, function, 1, 1, 1, 1, 1, 1, 0, NULL, parameters, NULL);
    CALL(cuMemcpyDtoH_v2, &output, out, sizeof output);
    check("wrong-value", output != ~kernel_input);
}
