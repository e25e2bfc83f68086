#include "probe/list.h"

#include "host/file.h"
#include "probe/driver.h"
#include "probe/management.h"
#include "probe/output.h"
#include "probe/pace.h"

#include <string.h>
#include <unistd.h>

/* One sick GPU must not hide the others, so its first failure is kept and said afterwards. */
#define ASK(name, ...) remember(#name, cuda.name(__VA_ARGS__))

static struct {
    const char *call;
    CUresult result;
} failed;

static bool remember(const char *call, CUresult result)
{
    if (result != 0 && failed.result == 0) {
        failed.call = call;
        failed.result = result;
    }
    return result == 0;
}

static int attribute(CUdevice device, CUdevice_attribute which)
{
    int value;
    return ASK(cuDeviceGetAttribute, &value, which, device) ? value : 0;
}

static void read_uuid(struct listed_gpu *gpu, int ordinal, const char *name)
{
    CUuuid uuid;
    if (cuda.cuDeviceGetUuid_v2 ? !ASK(cuDeviceGetUuid_v2, &uuid, gpu->device)
                                : !ASK(cuDeviceGetUuid, &uuid, gpu->device)) {
        TEXT_SET(gpu->uuid, "unknown-%d", ordinal);
        return;
    }
    TEXT_SET(gpu->uuid, strstr(name, " MIG ") ? "MIG-" : "GPU-");
    for (int i = 0; i < 16; i++)
        TEXT_APPEND(gpu->uuid, "%s%02x", i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "",
                    (unsigned char)uuid.bytes[i]);
}

/* Reading this file can block on a wedged driver, which is why only the probe does. */
static int minor_from_proc(const char *pci)
{
    char path[96], information[2048];
    TEXT_SET(path, "/proc/driver/nvidia/gpus/%s/information", pci);
    file_read_text(path, information, sizeof information);
    const char *field = strstr(information, "Device Minor:");
    if (!field)
        return -1;
    field += strcspn(field, "0123456789\n");
    return text_take_number(&field);
}

/* Returns "MINOR NODE USE". In exclusive mode our context would lock a job out, and a look first
 * would be a race, so such a GPU is busy even when it is idle. */
static struct word describe_state(int minor, int mode, bool nearly_full)
{
    struct word node, state;
    TEXT_SET(node.text, "/dev/nvidia%d", minor);
    TEXT_SET(state.text, "%d %s %s", minor, access(node.text, F_OK) == 0 ? "node" : "-",
             mode == COMPUTEMODE_PROHIBITED               ? "prohibited"
             : mode != COMPUTEMODE_DEFAULT || nearly_full ? "busy"
                                                          : "free");
    return state;
}

static bool say_if_lost(void)
{
    bool is_lost = failed.result != 0;
    if (is_lost)
        say("lost %s %d", failed.call, failed.result);
    failed.result = 0;
    return is_lost;
}

static void list_gpu(int ordinal, struct listed_gpu *gpu)
{
    char name[128] = "";
    gpu->device = ordinal;
    ASK(cuDeviceGet, &gpu->device, ordinal);
    ASK(cuDeviceGetName, name, sizeof name - 1, gpu->device);
    read_uuid(gpu, ordinal, name);
    TEXT_SET(gpu->pci, "%04x:%02x:%02x.0", attribute(gpu->device, ATTRIBUTE_PCI_DOMAIN_ID),
             attribute(gpu->device, ATTRIBUTE_PCI_BUS_ID),
             attribute(gpu->device, ATTRIBUTE_PCI_DEVICE_ID));
    gpu->minor = minor_from_proc(gpu->pci);

    int mode = attribute(gpu->device, ATTRIBUTE_COMPUTE_MODE);
    say("gpu %s %d.%d %s %s %s", gpu->uuid,
        attribute(gpu->device, ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
        attribute(gpu->device, ATTRIBUTE_COMPUTE_CAPABILITY_MINOR), gpu->pci,
        describe_state(gpu->minor, mode, false).text, name);
    gpu->is_lost = say_if_lost();
}

int list_gpus(struct listed_gpu gpus[MAX_GPUS])
{
    int count;
    step("listing");
    MUST(cuDeviceGetCount, &count);
    /* Those past the limit are said too, so that the reader can refuse the listing. */
    for (int ordinal = 0; ordinal < count; ordinal++) {
        step("listing");
        list_gpu(ordinal, ordinal < MAX_GPUS ? &gpus[ordinal] : &(struct listed_gpu){0});
    }
    say("listed");
    return count <= MAX_GPUS ? count : 0;
}

/* NVML is left until here, where a hang in it costs one GPU and not the listing. */
bool visit_gpu(const struct listed_gpu *gpus, int index)
{
    const struct listed_gpu *gpu = &gpus[index];
    char version[80];
    if (gpu->is_lost)
        return false;
    say("at %d", index);
    step("listing");
    if (nvml_driver_version(version, sizeof version))
        say("version %s", version);

    struct nvml_gpu managed = nvml_describe(gpu->uuid, gpu->pci);
    int mode = attribute(gpu->device, ATTRIBUTE_COMPUTE_MODE);
    int minor = managed.minor >= 0 ? managed.minor : gpu->minor;
    say("state %s %s", describe_state(minor, mode, managed.nearly_full).text, managed.brand.text);
    say("among %d %d", nvml_count_gpus(), managed.instances);
    remember("NVML", managed.lost);
    return !say_if_lost() && mode == COMPUTEMODE_DEFAULT && !managed.nearly_full;
}
