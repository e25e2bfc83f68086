/* The machine being simulated, read from the file $CUDA_SIM_SCENARIO. README.md has the format. */
#ifndef SIM_SCENARIO_H
#define SIM_SCENARIO_H

#include <jansson.h>

enum {
    MAX_GPUS = 512,
    UUID_TEXT_SIZE = sizeof "GPU-01234567-0123-0123-0123-0123456789ab"
};

/* Versions and compute capabilities are 10 * major + minor. Flags are ints, for json_unpack. */

enum compute_mode {
    MODE_DEFAULT = 0,
    MODE_PROHIBITED = 2,
    MODE_EXCLUSIVE = 3
};

/* The calls that take an image from bytes to a result, in order. */
enum stage {
    AT_LOAD,
    AT_FUNCTION,
    AT_LAUNCH,
    AT_SYNCHRONIZE
};

/* What becomes of data that another GPU sends to this one directly. */
enum peer_link {
    PEER_OK,
    PEER_NONE,
    PEER_LOSES_COPIES,
    PEER_LOSES_STORES,
    PEER_HANGS
};

struct gpu {
    const char *name;
    char uuid[UUID_TEXT_SIZE];
    int cc;
    unsigned pci_domain, pci_bus, pci_device;
    int minor; /* -1: it has no device node */
    enum compute_mode mode;
    enum peer_link p2p;
    int taken; /* another process holds a context on it */
    int memory_mib, used_mib;
    int brand;       /* as NVML numbers them */
    json_t *mig;     /* instance UUID -> profile; NULL: MIG is off */
    json_t *results; /* target -> code, in place of the loader's verdict */
    json_t *faults;
};

/* Where real drivers differ, or nobody has seen what they do. */
struct quirks {
    enum stage errors_at;
    int wrong_arch, wrong_arch_ptx, ptx_too_new, newer_cubin, jit_missing, jit_disabled;
    int empty_list, duplicate_list, prohibited, taken;
    int older_ptx_fallback, orin_takes_sm80, one_8x_family, thor_takes_sm101;
    int uuid_v2, old_uuid_is_parent, many_mig, hidden_gpus_start;
};

struct scenario {
    const char *driver;
    int cuda, ptx;
    int has_nvml, has_jit, jit_from_file;
    int awaits_attestation; /* confidential computing is on, and not yet set ready */
    int init_delay_ms, gpu_start_ms;
    const char *node_folder, *mps_folder;
    struct quirks quirks;
    json_t *faults;
    int gpu_count;
    struct gpu gpus[MAX_GPUS];
};

/* Reads the file on first use. A bad scenario is a bug in a test, so it ends the process. */
const struct scenario *scenario(void);

_Noreturn void scenario_reject(const char *what, const char *detail);

#endif
