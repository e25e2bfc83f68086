#include "client/scan/formats/inventory.h"

#include "client/scan/formats/payload.h"
#include "core/util/hash.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    MAX_IMAGE_SETS = 1024
};

void inventory_add_image(struct inventory *inventory, struct image image)
{
    for (size_t i = 0; i < inventory->tallies.count; i++) {
        struct tally *tally = &inventory->tallies.items[i];
        if (target_compare(tally->image.target, image.target) == 0) {
            code_add(&(struct code){.images = &tally->image, .image_count = 1}, image);
            tally->count++;
            return;
        }
    }
    struct tally first = {image, 1};
    APPEND(inventory->pool, inventory->tallies, first);
}

static void join_set(struct image_set *set, const struct code *module, struct payload sample)
{
    for (size_t i = 0; i < module->image_count; i++)
        code_add(&set->code, module->images[i]);
    set->code.bytes += module->bytes;
    set->code.module_count++;
    if (sample.bytes.size > set->largest.bytes.size)
        set->largest = sample;
    if (sample.bytes.size < set->smallest.bytes.size)
        set->smallest = sample;
}

bool inventory_add_module(struct inventory *inventory, const struct code *module,
                          struct payload sample)
{
    uint64_t hash = HASH_START;
    for (size_t i = 0; i < module->image_count; i++)
        hash = hash_bytes(hash, &module->images[i].target, sizeof(struct target));
    inventory->module_count++;

    for (size_t i = inventory->sets.count; i-- > 0;) {
        struct image_set *set = &inventory->sets.items[i];
        if (set->hash == hash && code_has_same_targets(&set->code, module)) {
            join_set(set, module, sample);
            return true;
        }
    }
    struct image_set set = {*module, hash, sample, sample};
    set.code.module_count = 1;
    set.code.images =
        pool_copy(inventory->pool, module->images, module->image_count * sizeof *module->images);
    if (!set.code.images || inventory->sets.count == MAX_IMAGE_SETS ||
        inventory->tallies.count > MAX_TARGETS)
        return source_refuse(sample.bytes.source, "has too many different targets");
    APPEND(inventory->pool, inventory->sets, set);
    return true;
}

bool inventory_add_bare(struct inventory *inventory, struct payload payload)
{
    struct code module = {.images = &payload.image, .image_count = 1, .bytes = payload.bytes.size};
    inventory_add_image(inventory, payload.image);
    return inventory_add_module(inventory, &module, payload);
}

static int by_reach(const void *a, const void *b)
{
    return code_compare_reach(&((const struct image_set *)b)->code,
                              &((const struct image_set *)a)->code);
}

static int by_target(const void *a, const void *b)
{
    return target_compare(((const struct tally *)a)->image.target,
                          ((const struct tally *)b)->image.target);
}

/* PTX from several toolkits can be packed together, and the runtime may be the oldest's. */
static int oldest_toolkit_of_ptx(const struct code *code)
{
    int oldest = CUDA_NO_LIMIT;
    for (size_t i = 0; i < code->image_count; i++)
        oldest = MIN(oldest, image_oldest_toolkit(code->images[i]));
    return oldest;
}

static bool inspect(struct inventory *inventory, struct image_set *set)
{
    struct inspection largest = payload_inspect(set->largest);
    int toolkit =
        set->largest.image.target.kind == PTX ? oldest_toolkit_of_ptx(&set->code) : largest.toolkit;
    /* A large cubin of the newer format names its toolkit too far in. */
    if (!toolkit)
        toolkit = payload_inspect(set->smallest).toolkit;
    code_set_toolkit(&set->code, toolkit ? toolkit : image_oldest_toolkit(set->largest.image),
                     toolkit);
    if (!inventory->kernel_names && largest.kernel_names[0])
        inventory->kernel_names = pool_clean(inventory->pool, largest.kernel_names);
    return largest.may_have_kernels;
}

/* A set that dwarfs all the others together speaks, however far they reach. */
static void put_bulk_first(struct inventory *inventory)
{
    struct image_set *sets = inventory->sets.items;
    struct code all = {.module_count = inventory->module_count};
    for (size_t i = 0; i < inventory->sets.count; i++)
        all.bytes += sets[i].code.bytes;

    for (size_t i = 1; i < inventory->sets.count; i++) {
        struct image_set bulk = sets[i];
        struct code rest = {.module_count = all.module_count - bulk.code.module_count,
                            .bytes = all.bytes - bulk.code.bytes};
        if (code_dwarfs(&bulk.code, &rest)) {
            memmove(sets + 1, sets, i * sizeof *sets);
            sets[0] = bulk;
        }
    }
}

void inventory_settle(struct inventory *inventory)
{
    if (!inventory->sets.count)
        return;
    qsort(inventory->tallies.items, inventory->tallies.count, sizeof(struct tally), by_target);
    qsort(inventory->sets.items, inventory->sets.count, sizeof(struct image_set), by_reach);
    put_bulk_first(inventory);

    /* The sets after the deciding one matter only where it leaves later GPUs to them. */
    size_t kept = 0;
    for (size_t i = 0; i < inventory->sets.count; i++) {
        struct image_set *set = &inventory->sets.items[i];
        bool may_decide = kept == 0 || code_is_per_arch(&inventory->sets.items[0].code);
        if (!may_decide || inspect(inventory, set))
            inventory->sets.items[kept++] = *set;
    }
    inventory->sets.count = kept;
}
