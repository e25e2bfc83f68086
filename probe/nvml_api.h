/* The NVML calls that the probe uses. tests/nvidia checks them against nvml.h. */
#pragma once

/* The check against nvml.h brings NVIDIA's own types. */
#ifndef NVML_API_VERSION
typedef int nvmlReturn_t;
typedef struct nvmlDevice_st *nvmlDevice_t;
typedef int nvmlBrandType_t;
typedef struct nvmlMemory_st {
    unsigned long long total, free, used;
} nvmlMemory_t;
typedef struct nvmlConfComputeSystemState_st {
    unsigned environment, ccFeature, devToolsMode;
} nvmlConfComputeSystemState_t;
#endif

enum {
    NVML_CODE_GPU_IS_LOST = 15,
    NVML_CODE_RESET_REQUIRED = 16,
    NVML_CODE_LIB_RM_VERSION_MISMATCH = 18,
};

/* clang-format off */
#define NVML_CALLS(CALL) \
    CALL(nvmlInit_v2, void) \
    CALL(nvmlSystemGetDriverVersion, char *, unsigned) \
    CALL(nvmlSystemGetConfComputeState, nvmlConfComputeSystemState_t *) \
    CALL(nvmlSystemGetConfComputeGpusReadyState, unsigned *) \
    CALL(nvmlDeviceGetHandleByPciBusId_v2, const char *, nvmlDevice_t *) \
    CALL(nvmlDeviceGetHandleByUUID, const char *, nvmlDevice_t *) \
    CALL(nvmlDeviceGetCount_v2, unsigned *) \
    CALL(nvmlDeviceGetMaxMigDeviceCount, nvmlDevice_t, unsigned *) \
    CALL(nvmlDeviceGetMigDeviceHandleByIndex, nvmlDevice_t, unsigned, nvmlDevice_t *) \
    CALL(nvmlDeviceGetBrand, nvmlDevice_t, nvmlBrandType_t *) \
    CALL(nvmlDeviceGetMinorNumber, nvmlDevice_t, unsigned *) \
    CALL(nvmlDeviceGetMemoryInfo, nvmlDevice_t, nvmlMemory_t *)
/* clang-format on */
