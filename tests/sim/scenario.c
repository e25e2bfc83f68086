#include "scenario.h"

#include "api.h"
#include "fault.h"
#include "log.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

void scenario_reject(const char *what, const char *detail)
{
    fprintf(stderr, "simulated driver: %s: %s\n", what, detail);
    _exit(EX_CONFIG);
}

/* Reads one optional key and removes it, so that the keys left over are the misspelt ones. */
static void take(json_t *object, const char *key, const char *format, void *out)
{
    json_t *value = json_object_get(object, key);
    json_error_t error;

    if (value && json_unpack_ex(value, &error, 0, format, out) != 0)
        scenario_reject(key, error.text);
    json_object_del(object, key);
}

/* A shallow copy for take() to consume. The values stay alive in the original. */
static json_t *begin_taking(json_t *object, const char *what)
{
    if (object && !json_is_object(object))
        scenario_reject(what, "not an object");
    return object ? json_copy(object) : json_object();
}

static void end_taking(json_t *rest)
{
    if (json_object_size(rest) > 0)
        scenario_reject("unknown key", json_object_iter_key(json_object_iter(rest)));
    json_decref(rest);
}

static void take_version(json_t *object, const char *key, int *out)
{
    const char *text = NULL;
    int major, minor;

    take(object, key, "s", &text);
    if (!text)
        return;
    if (sscanf(text, "%3d.%1d", &major, &minor) != 2)
        scenario_reject(key, "not of the form MAJOR.MINOR");
    *out = 10 * major + minor;
}

/* Returns the position of the key's value among `count` words; the first is the default. */
static int take_word(json_t *object, const char *key, const char *const *words, int count)
{
    const char *word = words[0];

    take(object, key, "s", &word);
    for (int i = 0; i < count; i++)
        if (words[i] && strcmp(words[i], word) == 0)
            return i;
    scenario_reject(key, word);
}

static int cuda_of_driver(const char *driver)
{
    static const int branches[][2] = {
        {610, 133}, {595, 132}, {590, 131}, {580, 130}, {575, 129}, {570, 128}, {565, 127},
        {560, 126}, {555, 125}, {550, 124}, {545, 123}, {535, 122}, {530, 121}, {525, 120},
        {520, 118}, {515, 117}, {510, 116}, {495, 115}, {470, 114}, {465, 113}, {460, 112},
        {455, 111}, {450, 110}, {440, 102}, {418, 101}, {410, 100}, {396, 92},  {390, 91},
    };

    for (size_t i = 0; i < sizeof branches / sizeof *branches; i++)
        if (strtol(driver, NULL, 10) >= branches[i][0])
            return branches[i][1];
    return 90;
}

static int ptx_of_cuda(int cuda)
{
    if (cuda < 110)
        return cuda - (cuda < 100 ? 30 : 37);
    if (cuda >= 126 && cuda < 130)
        return cuda - 41; /* 12.6 brought no new PTX version */
    return cuda - 40;
}

static void read_quirks(json_t *object, int cuda, struct quirks *quirks)
{
    static const char *const stages[] = {"load", "function", "launch", "synchronize"};
    const struct {
        const char *key, *format;
        int *field, fallback;
    } switches[] = {
        {"wrong_arch", "i", &quirks->wrong_arch, NO_BINARY_FOR_GPU},
        {"wrong_arch_ptx", "i", &quirks->wrong_arch_ptx, NO_BINARY_FOR_GPU},
        {"ptx_too_new", "i", &quirks->ptx_too_new,
         cuda >= 111 ? UNSUPPORTED_PTX_VERSION : INVALID_PTX},
        {"newer_cubin", "i", &quirks->newer_cubin, INVALID_IMAGE},
        {"jit_missing", "i", &quirks->jit_missing, JIT_COMPILER_NOT_FOUND},
        {"jit_disabled", "i", &quirks->jit_disabled, JIT_COMPILATION_DISABLED},
        {"empty_list", "i", &quirks->empty_list, NO_DEVICE},
        {"duplicate_list", "i", &quirks->duplicate_list, INVALID_DEVICE},
        {"prohibited", "i", &quirks->prohibited, DEVICE_UNAVAILABLE},
        {"taken", "i", &quirks->taken, DEVICE_UNAVAILABLE},
        {"older_ptx_fallback", "b", &quirks->older_ptx_fallback, false},
        {"orin_takes_sm80", "b", &quirks->orin_takes_sm80, cuda >= 130},
        {"one_8x_family", "b", &quirks->one_8x_family, cuda >= 132},
        {"thor_takes_sm101", "b", &quirks->thor_takes_sm101, true},
        {"uuid_v2", "b", &quirks->uuid_v2, cuda >= 114},
        {"old_uuid_is_parent", "b", &quirks->old_uuid_is_parent, true},
        {"many_mig", "b", &quirks->many_mig, cuda >= 128},
        {"hidden_gpus_start", "b", &quirks->hidden_gpus_start, true},
    };
    json_t *keys = begin_taking(object, "quirks");

    quirks->errors_at = (enum stage)take_word(keys, "errors_at", stages, 4);
    for (size_t i = 0; i < sizeof switches / sizeof *switches; i++) {
        *switches[i].field = switches[i].fallback;
        take(keys, switches[i].key, switches[i].format, switches[i].field);
    }
    end_taking(keys);
}

static void check_uuid(const char *uuid, const char *prefix)
{
    if (strlen(uuid) != UUID_TEXT_SIZE - 1 || strncmp(uuid, prefix, 4) != 0 ||
        uuid[4 + strspn(uuid + 4, "0123456789abcdef-")] != '\0')
        scenario_reject("malformed UUID", uuid);
}

static void take_addresses(json_t *keys, unsigned index, struct gpu *gpu)
{
    const char *uuid = NULL, *pci = NULL;

    take(keys, "uuid", "s", &uuid);
    if (uuid) {
        check_uuid(uuid, "GPU-");
        memcpy(gpu->uuid, uuid, sizeof gpu->uuid);
    } else {
        snprintf(gpu->uuid, sizeof gpu->uuid, "GPU-%08x-5151-5151-5151-515151515151", index);
    }

    gpu->pci_domain = index / 128;
    gpu->pci_bus = index % 128 + 1;
    take(keys, "pci", "s", &pci);
    if (pci && sscanf(pci, "%x:%x:%x", &gpu->pci_domain, &gpu->pci_bus, &gpu->pci_device) != 3)
        scenario_reject("malformed PCI address", pci);
}

static void read_gpu(json_t *object, unsigned index, struct gpu *gpu)
{
    static const char *const modes[] = {"default", NULL, "prohibited", "exclusive"};
    static const char *const links[] = {"ok", "none", "loses-copies", "loses-stores", "hangs"};
    json_t *keys = begin_taking(object, "a GPU");
    const char *key;
    json_t *value;

    *gpu = (struct gpu){.name = "Simulated GPU", .cc = 75, .minor = -1, .memory_mib = 16384};
    take_addresses(keys, index, gpu);
    take_version(keys, "cc", &gpu->cc);
    gpu->mode = (enum compute_mode)take_word(keys, "mode", modes, 4);
    gpu->p2p = (enum peer_link)take_word(keys, "p2p", links, 5);
    take(keys, "name", "s", &gpu->name);
    take(keys, "minor", "i", &gpu->minor);
    take(keys, "taken", "b", &gpu->taken);
    take(keys, "memory_mib", "i", &gpu->memory_mib);
    take(keys, "used_mib", "i", &gpu->used_mib);
    take(keys, "brand", "i", &gpu->brand);
    take(keys, "mig", "o", &gpu->mig);
    take(keys, "results", "o", &gpu->results);
    take(keys, "faults", "o", &gpu->faults);
    end_taking(keys);

    faults_validate(gpu->faults);
    json_object_foreach (gpu->mig, key, value) {
        check_uuid(key, "MIG-");
        if (!json_is_string(value))
            scenario_reject(key, "the profile is not a string");
    }
    json_object_foreach (gpu->results, key, value)
        if (!json_is_integer(value))
            scenario_reject(key, "the result is not a number");
}

static void read_machine(json_t *object, struct scenario *machine)
{
    json_t *keys = begin_taking(object, "the scenario");
    json_t *quirks = NULL, *gpus = NULL;

    machine->driver = "580.65.06";
    take(keys, "driver", "s", &machine->driver);
    machine->cuda = cuda_of_driver(machine->driver);
    take_version(keys, "cuda", &machine->cuda);
    machine->ptx = ptx_of_cuda(machine->cuda);
    take_version(keys, "ptx", &machine->ptx);
    machine->has_jit = true;
    take(keys, "jit", "b", &machine->has_jit);
    take(keys, "jit_from_file", "b", &machine->jit_from_file);
    take(keys, "awaits_attestation", "b", &machine->awaits_attestation);
    take(keys, "nvml", "b", &machine->has_nvml);
    take(keys, "init_delay_ms", "i", &machine->init_delay_ms);
    take(keys, "gpu_start_ms", "i", &machine->gpu_start_ms);
    take(keys, "nodes", "s", &machine->node_folder);
    take(keys, "mps", "s", &machine->mps_folder);
    take(keys, "faults", "o", &machine->faults);
    take(keys, "quirks", "o", &quirks);
    take(keys, "gpus", "o", &gpus);
    end_taking(keys);

    faults_validate(machine->faults);
    read_quirks(quirks, machine->cuda, &machine->quirks);
    if (gpus && (!json_is_array(gpus) || json_array_size(gpus) > MAX_GPUS))
        scenario_reject("gpus", "not a list, or too long");
    machine->gpu_count = (int)json_array_size(gpus);
    for (unsigned i = 0; i < json_array_size(gpus); i++)
        read_gpu(json_array_get(gpus, i), i, &machine->gpus[i]);
}

/* Moves the keys of each change whose time has come up into the machine. */
static void apply_changes(json_t *machine)
{
    json_t *changes = json_incref(json_object_get(machine, "changes"));
    json_error_t error;

    json_object_del(machine, "changes");
    if (changes && !json_is_array(changes))
        scenario_reject("changes", "not a list");
    for (size_t i = 0; i < json_array_size(changes); i++) {
        json_t *keys;
        int inits;

        if (json_unpack_ex(json_array_get(changes, i), &error, JSON_STRICT, "{s:i s:o}",
                           "after_inits", &inits, "set", &keys) != 0)
            scenario_reject("a change", error.text);
        if (log_count("init") >= inits && json_object_update(machine, keys) != 0)
            scenario_reject("set", "not an object");
    }
    json_decref(changes);
}

const struct scenario *scenario(void)
{
    static struct scenario machine;
    static json_t *document; /* owns every string and json_t in `machine` */

    if (!document) {
        const char *path = getenv("CUDA_SIM_SCENARIO");
        json_error_t error;

        if (!path)
            scenario_reject("CUDA_SIM_SCENARIO", "not set");
        document = json_load_file(path, JSON_REJECT_DUPLICATES, &error);
        if (!document)
            scenario_reject(path, error.text);
        apply_changes(document);
        read_machine(document, &machine);
    }
    return &machine;
}
