#include "loader.h"

#include "api.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

/* Tegra chips are outside the promise that a cubin runs on later minor versions. */
static bool stands_alone(int arch)
{
    return arch == 53 || arch == 62 || arch == 72 || arch == 87 || arch == 88 || arch == 101;
}

static bool in_family(int arch, int cc)
{
    if (arch == cc)
        return true;
    return arch / 10 == cc / 10 && arch < cc && !stands_alone(arch) && !stands_alone(cc);
}

static bool fits(struct target target, int cc)
{
    const struct quirks *quirks = &scenario()->quirks;

    if (target.arch == 101 && cc == 110) /* one chip, renamed by CUDA 13 */
        return target.is_ptx || quirks->thor_takes_sm101;
    if (target.suffix == 'a')
        return target.arch == cc;
    if (target.is_ptx && target.suffix != 'f')
        return target.arch <= cc;
    if (quirks->one_8x_family && target.arch / 10 == 8 && cc / 10 == 8)
        return target.arch <= cc;
    if (cc == 87 && (target.arch == 80 || target.arch == 86))
        return quirks->orin_takes_sm80;
    return in_family(target.arch, cc);
}

static bool switched_on(const char *name, const char *lesser_name)
{
    const char *value = getenv(name) ? getenv(name) : getenv(lesser_name);

    return value && strcmp(value, "1") == 0;
}

static bool is_candidate(const struct entry *entry, int cc)
{
    if (!fits(entry->target, cc))
        return false;
    if (entry->target.is_ptx)
        return !scenario()->quirks.older_ptx_fallback || entry->ptx_version <= scenario()->ptx;
    return !switched_on("CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT");
}

/* Any cubin beats any PTX, then the nearest arch wins; a tie goes to the first cubin, last PTX. */
static bool beats(struct target later, struct target earlier)
{
    if (later.is_ptx != earlier.is_ptx)
        return earlier.is_ptx;
    return later.arch == earlier.arch ? later.is_ptx : later.arch > earlier.arch;
}

static const struct entry *choose(const struct image *image, int cc)
{
    const struct entry *best = NULL;

    for (const struct entry *entry = image->entries; entry < image->entries + image->count; entry++)
        if (is_candidate(entry, cc) && (!best || beats(entry->target, best->target)))
            best = entry;
    return best;
}

static int refuse(const struct image *image, int cc)
{
    int result = scenario()->quirks.wrong_arch;

    for (const struct entry *entry = image->entries; entry < image->entries + image->count;
         entry++) {
        if (entry->target.is_ptx && fits(entry->target, cc))
            return scenario()->quirks.ptx_too_new; /* passed over in search of an older one */
        if (entry->target.is_ptx)
            result = image->is_fatbin ? scenario()->quirks.wrong_arch_ptx : INVALID_PTX;
    }
    return result;
}

static bool has_jit(void)
{
    if (scenario()->jit_from_file)
        return dlopen("libnvidia-ptxjitcompiler.so.1", RTLD_NOW) != NULL;
    return scenario()->has_jit;
}

static int load_ptx(const struct entry *entry)
{
    const struct quirks *quirks = &scenario()->quirks;

    if (switched_on("CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT"))
        return quirks->jit_disabled;
    if (!has_jit())
        return quirks->jit_missing;
    if (entry->code_arch != entry->target.arch)
        return INVALID_PTX;
    return entry->ptx_version > scenario()->ptx ? quirks->ptx_too_new : SUCCESS;
}

static int load_cubin(const struct entry *entry)
{
    if (entry->code_arch != entry->target.arch)
        return INVALID_SOURCE;
    return entry->toolkit_major > scenario()->cuda / 10 ? scenario()->quirks.newer_cubin : SUCCESS;
}

int loader_decide(const struct image *image, const struct gpu *gpu, const struct entry **chosen)
{
    const struct entry *entry = choose(image, gpu->cc);
    char name[TARGET_SIZE];

    *chosen = entry ? entry : &image->entries[0];
    target_name((*chosen)->target, name);
    const json_t *recorded = json_object_get(gpu->results, name);
    if (recorded)
        return (int)json_integer_value(recorded);

    if (!entry)
        return refuse(image, gpu->cc);
    if (entry->packing == ZSTD && scenario()->cuda < 124)
        return INVALID_IMAGE;
    return entry->target.is_ptx ? load_ptx(entry) : load_cubin(entry);
}
