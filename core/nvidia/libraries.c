#include "core/nvidia/libraries.h"

#include <fnmatch.h>
#include <string.h>

/* clang-format off */
static const struct nvidia_library libraries[] = {
    {"cublas",     "cuBLAS",     USE_KERNELS},
    {"cudnn_engines", "cuDNN",   USE_PRESENCE}, /* with leftovers for GPUs that it has dropped */
    {"cudnn",      "cuDNN",      USE_KERNELS},
    {"curand",     "cuRAND",     USE_KERNELS},
    {"cusolver",   "cuSOLVER",   USE_KERNELS},
    {"cusparseLt", "cuSPARSELt", USE_PRESENCE},
    {"cusparse",   "cuSPARSE",   USE_KERNELS},
    {"npp",        "NPP",        USE_KERNELS},
    {"cudadevrt",  "the device runtime", USE_PRESENCE},
    {"cudart",     "the CUDA runtime", USE_PRESENCE},
    {"cudss",      "cuDSS",      USE_PRESENCE},
    {"cufft",      "cuFFT",      USE_PRESENCE}, /* which keeps its kernels outside any fatbin */
    {"cufile",     "cuFile",     USE_PRESENCE},
    {"cupti",      "CUPTI",      USE_PRESENCE},
    {"cutensor",   "cuTENSOR",   USE_PRESENCE},
    {"nccl",       "NCCL",       USE_PRESENCE},
    {"nvinfer",    "TensorRT",   USE_PRESENCE},
    {"nvJitLink",  "nvJitLink",  USE_PRESENCE},
    {"nvjpeg",     "nvJPEG",     USE_PRESENCE},
    {"nvperf",     "CUPTI",      USE_PRESENCE},
    {"nvrtc",      "NVRTC",      USE_PRESENCE},
    {"nvshmem",    "NVSHMEM",    USE_PRESENCE},
    {"nvToolsExt", "NVTX",       USE_PRESENCE},
    {"cuda.",      "the driver", USE_DRIVER},
    {"nvcuda.",    "the driver", USE_DRIVER},
};
/* clang-format on */

const struct nvidia_library *nvidia_library(const char *file_name)
{
    /* Bindings are named after these too: cublas.cpython-311.so. */
    if (!text_skip(&file_name, "lib") && fnmatch("*.dll", file_name, FNM_CASEFOLD) != 0)
        return NULL;
    for (size_t i = 0; i < COUNT(libraries); i++)
        if (text_skip(&(const char *){file_name}, libraries[i].stem))
            return &libraries[i];
    return NULL;
}

int nvidia_runtime_version(const char *file_name)
{
    if (text_skip(&file_name, "cudart64_")) {
        int number = text_take_number(&file_name);
        return number >= 80 && number <= 110 ? CUDA_FROM_DIGITS(number)
               : number > 0 && number < 80   ? CUDA(number, 0)
                                             : 0;
    }
    /* A wheel's own copy has a hash in its name: libcudart-80664282.so.10.2. */
    const char *version = text_skip(&file_name, "libcudart") ? strstr(file_name, ".so.") : NULL;
    if (!version)
        return 0;
    version += strlen(".so.");
    int exact = cuda_take(&version), major = exact ? CUDA_MAJOR(exact) : text_take_number(&version);
    return major < 8 || major > 99 ? 0 : exact && major < 11 ? exact : CUDA(major, 0);
}
