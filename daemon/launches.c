#include "daemon/launches.h"

#include "core/util/hash.h"
#include "host/clock.h"
#include "host/restraints.h"

#include <inttypes.h>

static struct store store_of(const struct launches *launches, const struct gpu *gpu)
{
    const struct driver_files *files = &launches->fingerprint.files;
    uint64_t hash = hash_text(hash_text(HASH_START, CUPROBE_VERSION), launches->owner);
    hash = hash_text(hash_text(hash_text(hash, files->libcuda), files->jit), gpu->uuid);
    struct store store = {.folder = launches->folder};
    TEXT_SET(store.key.text, "gpu-%016" PRIx64, hash);
    return store;
}

/* A GPU's results do not expire, and do not depend on which other GPUs there are. */
static enum freshness freshness_of(const struct launches *launches, struct record record)
{
    struct terms terms = launches->terms;
    terms.max_age_ms = NEVER;
    record.fingerprint.gpus = launches->fingerprint.gpus;
    return record_freshness(&record, &launches->fingerprint, &terms, clock_now_ms());
}

/* These are what a job that fills or holds the GPU does to a probe. */
static bool came_from_crowding(const struct failure *failure)
{
    return failure->kind == FAILURE_CALL &&
           (failure->code == CU_OUT_OF_MEMORY || failure->code == CU_DEVICE_UNAVAILABLE);
}

static bool recall_from(const struct launches *launches, struct record record, struct gpu *gpu)
{
    const struct gpu *known = facts_find_gpu(&record.facts, gpu->uuid);
    if (!known || known->arch != gpu->arch || (!known->result_count && !known->failure.kind))
        return false;

    /* A busy GPU cannot be tried again, so what went wrong there stands until it is free. */
    bool is_final =
        gpu_is_settled(known) || (gpu->state == GPU_BUSY && !came_from_crowding(&known->failure) &&
                                  record.restraints == restraints_hash());
    record.failures = !is_final;
    if (freshness_of(launches, record) != FRESH)
        return false;

    struct gpu listed = *gpu;
    *gpu = *known;
    gpu->state = known->state == GPU_FAILED ? GPU_FAILED : listed.state;
    if (listed.minor >= 0) {
        gpu->minor = listed.minor;
        gpu->has_node = listed.has_node;
    }
    return true;
}

bool launches_recall(const struct launches *launches, struct gpu *gpu)
{
    struct store store = store_of(launches, gpu);
    struct record stored;
    if (gpu->state != GPU_OK && gpu->state != GPU_BUSY)
        return true;
    if (record_load(&store, &stored)) {
        bool is_known = recall_from(launches, stored, gpu);
        facts_clear(&stored.facts);
        return is_known;
    }
    const struct gpu *last =
        launches->memory ? facts_find_gpu(&launches->memory->facts, gpu->uuid) : NULL;
    return last && gpu_is_settled(last) && recall_from(launches, *launches->memory, gpu);
}

void launches_keep(const struct launches *launches, const struct gpu *gpu, int driver_cuda)
{
    struct store store = store_of(launches, gpu);
    struct gpu copy = *gpu;
    struct record record = {
        .fingerprint = launches->fingerprint,
        .facts = {.driver.level.cuda = driver_cuda, .gpu_count = 1, .gpus = &copy},
        .began_ms = launches->began_ms,
        .made_ms = clock_now_ms(),
        .restraints = restraints_hash(),
        .timeout_ms = launches->terms.timeout_ms,
    };
    record_save(&store, &record);
}
