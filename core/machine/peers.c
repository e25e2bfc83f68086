#include "core/machine/peers.h"

#include "core/machine/transcript.h"

#include <string.h>

const char *const peer_state_names[] = {[PEER_UNKNOWN] = "unknown",
                                        [PEER_UNSUPPORTED] = "unsupported",
                                        [PEER_BROKEN] = "broken",
                                        [PEER_OK] = "ok"};

static bool settle_by_state(struct pair *pair, const struct gpu *first, const struct gpu *second)
{
    for (size_t i = 0; i < COUNT(pair->gpus); i++) {
        const struct gpu *gpu = i ? second : first;
        if (gpu_is_mig(gpu)) {
            pair->state = PEER_UNSUPPORTED;
            TEXT_SET(pair->detail, "GPU %d is a MIG instance", pair->gpus[i]);
            return true;
        }
        if (gpu->state != GPU_OK) {
            pair->state = PEER_UNKNOWN;
            TEXT_SET(pair->detail, "GPU %d was left alone, as %s", pair->gpus[i],
                     gpu_state_names[gpu->state]);
            return true;
        }
    }
    return false;
}

bool pair_settle_unprobed(struct pair *pair, const struct facts *listing)
{
    return settle_by_state(pair, &listing->gpus[pair->gpus[0]], &listing->gpus[pair->gpus[1]]);
}

static enum peer_state blame(const struct failure *failure, const char *step)
{
    int code = failure->kind == FAILURE_CALL ? failure->code : 0;
    if (strcmp(step, PEER_STEP) != 0 || code == CU_OUT_OF_MEMORY || code == CU_TOO_MANY_PEERS)
        return PEER_UNKNOWN;
    return code == CU_PEER_ACCESS_UNSUPPORTED ? PEER_UNSUPPORTED : PEER_BROKEN;
}

void pair_settle(struct pair *pair, const struct transcript *transcript)
{
    pair->state = transcript->peers;
    if (pair->state != PEER_UNKNOWN)
        return;
    if (transcript->failure.kind) {
        pair->state = blame(&transcript->failure, transcript->step);
        failure_describe(&transcript->failure, pair->detail, sizeof pair->detail);
    } else if (transcript->facts.gpu_count != 2 ||
               !settle_by_state(pair, transcript->facts.gpus, transcript->facts.gpus + 1)) {
        TEXT_SET(pair->detail, "the driver did not give the probe these two");
    }
}
