#include "device.h"

#include "api.h"
#include "fault.h"
#include "log.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum attribute {
    COMPUTE_MODE = 20,
    PCI_BUS_ID = 33,
    PCI_DEVICE_ID = 34,
    PCI_DOMAIN_ID = 50,
    CC_MAJOR = 75,
    CC_MINOR = 76,
};

static struct device_list visible;
static pid_t initialised_by; /* a forked child inherits this, and cannot use the driver */

int require_init(const char *call)
{
    if (initialised_by != getpid())
        return misuse(call, "without a successful cuInit", NOT_INITIALIZED);
    return SUCCESS;
}

int require_device(const char *call, int ordinal, const struct device **device)
{
    int result = require_init(call);

    if (result != SUCCESS)
        return result;
    if (ordinal < 0 || ordinal >= visible.count)
        return misuse(call, "of a device that does not exist", INVALID_DEVICE);
    *device = &visible.at[ordinal];
    return SUCCESS;
}

static int begin_query(const char *call, const void *out, int ordinal, const struct device **device)
{
    int result = require_device(call, ordinal, device);

    if (result != SUCCESS)
        return result;
    if (!out)
        return misuse(call, "with a null pointer", INVALID_VALUE);
    return faults_at(call, (*device)->gpu, NULL).error;
}

EXPORT int cuDriverGetVersion(int *version)
{
    int result = version ? faults_at(__func__, NULL, NULL).error : INVALID_VALUE;

    if (result == SUCCESS)
        *version = scenario()->cuda / 10 * 1000 + scenario()->cuda % 10 * 10;
    return result;
}

static void join_mps_if_running(void)
{
    const char *folder = getenv("CUDA_MPS_PIPE_DIRECTORY");
    const char *sign = scenario()->mps_folder;
    char control[PATH_MAX];

    if (folder) {
        snprintf(control, sizeof control, "%s/control", folder);
        sign = control;
    }
    if (sign && access(sign, F_OK) == 0)
        log_event("mps %s", sign);
}

/* Without persistence mode each GPU is started for each process, one at a time. */
static void start_gpus(void)
{
    int count = scenario()->quirks.hidden_gpus_start ? scenario()->gpu_count : visible.count;

    for (int i = 0; i < count; i++)
        sleep_in_turn_ms(scenario()->gpu_start_ms);
}

/* Once it is loaded, a dlopen by name finds it, as that would an installed one. */
static void load_built_in_jit(void)
{
    Dl_info self;
    char path[PATH_MAX];

    if (!scenario()->has_jit || scenario()->jit_from_file || !dladdr(&initialised_by, &self))
        return;
    snprintf(path, sizeof path, "%.*sbuilt-in/libnvidia-ptxjitcompiler.so.1",
             (int)(basename(self.dli_fname) - self.dli_fname), self.dli_fname);
    dlopen(path, RTLD_LAZY);
}

EXPORT int cuInit(unsigned flags)
{
    if (flags != 0)
        return misuse(__func__, "with flags", INVALID_VALUE);
    if (initialised_by)
        return require_init(__func__);

    int delay_ms = scenario()->init_delay_ms; /* first, so that a change does not count this call */
    log_event("init");
    sleep_ms(delay_ms);
    join_mps_if_running();
    load_built_in_jit();
    int result = faults_at(__func__, NULL, NULL).error;
    if (result == SUCCESS && scenario()->awaits_attestation)
        result = SYSTEM_NOT_READY;
    if (result == SUCCESS)
        result = find_visible_devices(&visible);
    start_gpus();
    /* One sick GPU spoils cuInit for every process that can see it. */
    for (int i = 0; result == SUCCESS && i < visible.count; i++)
        result = faults_run(visible.at[i].gpu->faults, __func__, NULL).error;
    if (result == SUCCESS)
        initialised_by = getpid();
    return result;
}

EXPORT int cuDeviceGetCount(int *count)
{
    int result = require_init(__func__);

    if (result == SUCCESS)
        result = count ? faults_at(__func__, NULL, NULL).error : INVALID_VALUE;
    if (result == SUCCESS)
        *count = visible.count;
    return result;
}

EXPORT int cuDeviceGet(int *handle, int ordinal)
{
    const struct device *device;
    int result = begin_query(__func__, handle, ordinal, &device);

    if (result == SUCCESS)
        *handle = ordinal;
    return result;
}

EXPORT int cuDeviceGetName(char *name, int size, int ordinal)
{
    const struct device *device;
    int result = begin_query(__func__, size > 0 ? name : NULL, ordinal, &device);

    if (result != SUCCESS)
        return result;
    if (device->mig_profile)
        snprintf(name, (size_t)size, "%s MIG %s", device->gpu->name, device->mig_profile);
    else
        snprintf(name, (size_t)size, "%s", device->gpu->name);
    return SUCCESS;
}

EXPORT int cuDeviceGetAttribute(int *value, enum attribute attribute, int ordinal)
{
    const struct device *device;
    int result = begin_query(__func__, value, ordinal, &device);

    if (result != SUCCESS)
        return result;
    switch (attribute) {
    case COMPUTE_MODE:
        *value = device->mig_profile ? MODE_DEFAULT : (int)device->gpu->mode;
        return SUCCESS;
    case PCI_BUS_ID:
        *value = (int)device->gpu->pci_bus;
        return SUCCESS;
    case PCI_DEVICE_ID:
        *value = (int)device->gpu->pci_device;
        return SUCCESS;
    case PCI_DOMAIN_ID:
        *value = (int)device->gpu->pci_domain;
        return SUCCESS;
    case CC_MAJOR:
        *value = device->gpu->cc / 10;
        return SUCCESS;
    case CC_MINOR:
        *value = device->gpu->cc % 10;
        return SUCCESS;
    }
    return misuse(__func__, "of an attribute that is not simulated", INVALID_VALUE);
}

static int get_uuid(const char *call, unsigned char *bytes, int ordinal, bool of_parent)
{
    const struct device *device;
    int result = begin_query(call, bytes, ordinal, &device);

    if (result != SUCCESS)
        return result;
    const char *text = (of_parent ? device->gpu->uuid : device->uuid) + strlen("GPU");
    for (int i = 0; i < 16; i++, text += 2) {
        text += *text == '-';
        sscanf(text, "%2hhx", &bytes[i]);
    }
    return SUCCESS;
}

EXPORT int cuDeviceGetUuid(unsigned char *bytes, int ordinal)
{
    return get_uuid(__func__, bytes, ordinal, scenario()->quirks.old_uuid_is_parent);
}

static int get_uuid_v2(unsigned char *bytes, int ordinal)
{
    return get_uuid("cuDeviceGetUuid_v2", bytes, ordinal, false);
}

/* dlsym returns what this returns, so one library can play drivers with and without the symbol. */
__attribute__((used)) static int (*resolve_uuid_v2(void))(unsigned char *, int)
{
    return scenario()->quirks.uuid_v2 ? get_uuid_v2 : NULL;
}

EXPORT int cuDeviceGetUuid_v2(unsigned char *, int) __attribute__((ifunc("resolve_uuid_v2")));
