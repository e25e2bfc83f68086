/* The simulated libnvidia-ml.so.1. Like the real one, it ignores CUDA_VISIBLE_DEVICES. */
#include "api.h"
#include "fault.h"
#include "log.h"

#include <stdio.h>
#include <string.h>

enum {
    NVML_UNINITIALIZED = 1,
    NVML_INVALID_ARGUMENT = 2,
    NVML_NOT_SUPPORTED = 3,
    NVML_NOT_FOUND = 6,
    NVML_INSUFFICIENT_SIZE = 7,
    NVML_DRIVER_NOT_LOADED = 9,
};

enum {
    MOST_INSTANCES = 7
};

struct memory {
    unsigned long long total, free, used;
};

struct confidential_state {
    unsigned environment, is_on, developer_mode;
};

static int users;

static int begin(const char *call, const struct gpu *gpu, bool arguments_ok)
{
    if (users == 0)
        return misuse(call, "without a successful nvmlInit_v2", NVML_UNINITIALIZED);
    if (!arguments_ok)
        return misuse(call, "with a bad argument", NVML_INVALID_ARGUMENT);
    return faults_at(call, gpu, NULL).error;
}

static bool is_gpu(const struct gpu *handle)
{
    for (int i = 0; i < scenario()->gpu_count; i++)
        if (handle == &scenario()->gpus[i])
            return true;
    return false;
}

EXPORT int nvmlInit_v2(void)
{
    if (!scenario()->has_nvml)
        return NVML_DRIVER_NOT_LOADED;
    int result = faults_at(__func__, NULL, NULL).error;
    if (result == SUCCESS)
        users++;
    return result;
}

EXPORT int nvmlShutdown(void)
{
    int result = begin(__func__, NULL, true);

    if (result == SUCCESS)
        users--;
    return result;
}

EXPORT int nvmlSystemGetDriverVersion(char *version, unsigned size)
{
    int result = begin(__func__, NULL, version != NULL);

    if (result != SUCCESS)
        return result;
    if (strlen(scenario()->driver) >= size)
        return NVML_INSUFFICIENT_SIZE;
    snprintf(version, size, "%s", scenario()->driver);
    return SUCCESS;
}

/* A MIG instance answers with its parent's figures. */
EXPORT int nvmlDeviceGetHandleByUUID(const char *uuid, const struct gpu **handle)
{
    const struct gpu *found = NULL;

    for (int i = 0; uuid && i < scenario()->gpu_count; i++) {
        const struct gpu *gpu = &scenario()->gpus[i];

        if (strcmp(gpu->uuid, uuid) == 0 || json_object_get(gpu->mig, uuid))
            found = gpu;
    }
    int result = begin(__func__, found, uuid && handle);
    if (result != SUCCESS)
        return result;
    /* The search starts each GPU that it passes. */
    for (int i = 0; i < scenario()->gpu_count && &scenario()->gpus[i] != found; i++)
        sleep_in_turn_ms(scenario()->gpu_start_ms);
    if (!found)
        return NVML_NOT_FOUND;
    *handle = found;
    return SUCCESS;
}

EXPORT int nvmlDeviceGetHandleByPciBusId_v2(const char *address, const struct gpu **handle)
{
    const struct gpu *found = NULL;
    unsigned domain, bus, device;
    bool is_address = address && sscanf(address, "%x:%x:%x", &domain, &bus, &device) == 3;

    for (int i = 0; is_address && i < scenario()->gpu_count; i++) {
        const struct gpu *gpu = &scenario()->gpus[i];

        if (gpu->pci_domain == domain && gpu->pci_bus == bus && gpu->pci_device == device)
            found = gpu;
    }
    int result = begin(__func__, found, is_address && handle);
    if (result != SUCCESS)
        return result;
    if (!found)
        return NVML_NOT_FOUND;
    *handle = found;
    return SUCCESS;
}

EXPORT int nvmlDeviceGetCount_v2(unsigned *count)
{
    int result = begin(__func__, NULL, count != NULL);

    if (result == SUCCESS)
        *count = (unsigned)scenario()->gpu_count;
    return result;
}

EXPORT int nvmlDeviceGetMaxMigDeviceCount(const struct gpu *gpu, unsigned *count)
{
    int result = begin(__func__, gpu, is_gpu(gpu) && count);

    if (result == SUCCESS)
        *count = gpu->mig ? MOST_INSTANCES : 0;
    return result;
}

EXPORT int nvmlDeviceGetMigDeviceHandleByIndex(const struct gpu *gpu, unsigned index,
                                               const struct gpu **handle)
{
    int result = begin(__func__, gpu, is_gpu(gpu) && index < MOST_INSTANCES && handle);

    if (result != SUCCESS)
        return result;
    if (index >= json_object_size(gpu->mig))
        return NVML_NOT_FOUND;
    *handle = gpu;
    return SUCCESS;
}

EXPORT int nvmlDeviceGetBrand(const struct gpu *gpu, int *brand)
{
    int result = begin(__func__, gpu, is_gpu(gpu) && brand);

    if (result == SUCCESS)
        *brand = gpu->brand;
    return result;
}

EXPORT int nvmlSystemGetConfComputeState(struct confidential_state *state)
{
    int result = begin(__func__, NULL, state != NULL);

    if (result == SUCCESS)
        *state = (struct confidential_state){.is_on = scenario()->awaits_attestation};
    return result;
}

EXPORT int nvmlSystemGetConfComputeGpusReadyState(unsigned *is_ready)
{
    int result = begin(__func__, NULL, is_ready != NULL);

    if (result == SUCCESS)
        *is_ready = 0;
    return result;
}

EXPORT int nvmlDeviceGetMinorNumber(const struct gpu *gpu, unsigned *minor)
{
    int result = begin(__func__, gpu, is_gpu(gpu) && minor);

    if (result != SUCCESS)
        return result;
    if (gpu->minor < 0)
        return NVML_NOT_SUPPORTED;
    *minor = (unsigned)gpu->minor;
    return SUCCESS;
}

EXPORT int nvmlDeviceGetMemoryInfo(const struct gpu *gpu, struct memory *memory)
{
    int result = begin(__func__, gpu, is_gpu(gpu) && memory);

    if (result != SUCCESS)
        return result;
    memory->total = (unsigned long long)gpu->memory_mib << 20;
    memory->used = (unsigned long long)gpu->used_mib << 20;
    memory->free = memory->total - memory->used;
    return SUCCESS;
}
