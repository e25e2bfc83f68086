#include "daemon/round.h"

#include "host/clock.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    MOST_PROBES_AT_ONCE = 8,
    /* Past this the driver is at fault, and waiting for every GPU would only delay the answer. */
    MOST_HANGS = 2 * MOST_PROBES_AT_ONCE + 1,
};

/* A probe for a single GPU. */
struct slot {
    struct round *round;
    struct child *child; /* NULL unless it is at work */
    struct gpu *gpu;
};

struct round {
    struct probe_setup setup;
    const struct launches *launches;
    struct facts facts;
    struct child *lister;  /* or its successor */
    int64_t listed_ms;     /* 0 until then */
    bool is_due[MAX_GPUS]; /* a probe has yet to go there */
    size_t next_gpu;       /* the first that no slot has had */
    size_t hangs;
    struct slot slots[MOST_PROBES_AT_ONCE];
    round_done *done;
    void *owner;
};

static bool decide_launch(struct round *round, struct transcript *transcript)
{
    if (!transcript->has_left)
        return !launches_recall(round->launches, transcript->gpu);
    launches_keep(round->launches, transcript->gpu, transcript->facts.driver.level.cuda);
    return false;
}

static void advance(struct round *round);

/* Stores what became of the GPU at which a probe came to grief. */
static void keep_failure(struct round *round, const struct gpu *gpu)
{
    round->hangs += gpu->failure.kind == FAILURE_TIMEOUT;
    launches_keep(round->launches, gpu, round->facts.driver.level.cuda);
}

static bool on_slot_question(void *owner, struct transcript *transcript)
{
    struct slot *slot = owner;
    return transcript->facts.gpu_count == 1 && decide_launch(slot->round, transcript);
}

static void on_slot_done(void *owner, struct transcript *transcript)
{
    struct slot *slot = owner;
    const struct facts *seen = &transcript->facts;
    const struct gpu *probed = facts_find_gpu(seen, slot->gpu->uuid);

    if (seen->driver.level.version[0])
        slot->round->facts.driver.level = seen->driver.level;
    if (probed && seen->gpu_count == 1 && (transcript->gpu || probed->state == GPU_FAILED))
        *slot->gpu = *probed;
    else if (transcript->failure.kind)
        gpu_fail(slot->gpu, transcript->failure);
    else
        gpu_fail(slot->gpu, failure_make(FAILURE_OTHER, "cuInit", 0,
                                         "the driver did not give it the GPU that it named"));
    if (transcript->failure.kind)
        keep_failure(slot->round, slot->gpu);
    slot->child = NULL;
    advance(slot->round);
}

static void start_probe(struct round *round, struct slot *slot, struct gpu *gpu)
{
    static const struct child_events events = {on_slot_question, on_slot_done};
    *slot = (struct slot){.round = round, .gpu = gpu};
    if (!round->is_due[gpu - round->facts.gpus])
        return;
    if (round->hangs > MOST_HANGS)
        gpu_fail(gpu, failure_make(FAILURE_TIMEOUT, "start", 0,
                                   "it hung on so many other GPUs that this one was not tried"));
    else if (!(slot->child = child_start(&round->setup, gpu->uuid, &events, slot)))
        gpu_fail(gpu, failure_make(FAILURE_OTHER, "", 0, "cuprobed is out of memory"));
}

static void advance(struct round *round)
{
    bool is_at_work = false;
    for (struct slot *slot = round->slots; slot < round->slots + COUNT(round->slots); slot++) {
        while (!slot->child && round->next_gpu < round->facts.gpu_count)
            start_probe(round, slot, &round->facts.gpus[round->next_gpu++]);
        is_at_work |= slot->child != NULL;
    }
    if (is_at_work)
        return;
    round->done(round->owner, round->facts);
    free(round);
}

static bool on_lister_question(void *owner, struct transcript *transcript)
{
    struct round *round = owner;
    if (!round->listed_ms)
        round->listed_ms = clock_now_ms();
    return decide_launch(round, transcript);
}

static bool start_successor(struct round *round);

static void on_successor_done(void *owner, struct transcript *transcript)
{
    struct round *round = owner;
    bool got_on = false;
    round->lister = NULL;
    if (transcript->facts.driver.level.version[0])
        round->facts.driver.level = transcript->facts.driver.level;
    for (size_t i = 0; i < round->facts.gpu_count; i++) {
        const struct gpu *probed = facts_find_gpu(&transcript->facts, round->facts.gpus[i].uuid);
        if (!round->is_due[i] || !probed || probed >= transcript->facts.gpus + transcript->visited)
            continue;
        round->facts.gpus[i] = *probed;
        round->is_due[i] = false;
        got_on = true;
    }
    if (transcript->failure.kind && transcript->gpu)
        keep_failure(round, transcript->gpu);
    if (!got_on || round->hangs > 1 || !start_successor(round))
        advance(round);
}

/* One probe for all the GPUs that are still due, if there are several. */
static bool start_successor(struct round *round)
{
    static const struct child_events events = {on_lister_question, on_successor_done};
    char task[MAX_GPUS * sizeof round->facts.gpus->uuid] = "auto";
    size_t count = 0;
    for (size_t i = 0; i < round->facts.gpu_count; i++)
        if (round->is_due[i])
            TEXT_APPEND(task, "%c%s", count++ ? ',' : '=', round->facts.gpus[i].uuid);
    round->lister = count > 1 ? child_start(&round->setup, task, &events, round) : NULL;
    return round->lister != NULL;
}

static void on_lister_done(void *owner, struct transcript *transcript)
{
    struct round *round = owner;
    round->lister = NULL;
    round->facts = transcript->facts;
    transcript->facts = (struct facts){0};
    if (transcript->failure.kind && transcript->gpu)
        keep_failure(round, transcript->gpu);
    for (size_t i = transcript->visited; i < round->facts.gpu_count; i++) {
        struct gpu *gpu = &round->facts.gpus[i];
        round->is_due[i] = !launches_recall(round->launches, gpu) && gpu->state != GPU_BUSY;
    }

    /* We now know how long a start takes here, so a driver that has wedged since shows sooner. */
    if (round->listed_ms) {
        int64_t ample_ms =
            round->setup.timeout_ms + 2 * (round->listed_ms - round->launches->began_ms);
        round->setup.start_timeout_ms = (int)MIN(round->setup.start_timeout_ms, ample_ms);
    }
    if (!start_successor(round))
        advance(round);
}

struct round *round_start(const struct probe_setup *setup, const struct launches *launches,
                          round_done *done, void *owner)
{
    static const struct child_events events = {on_lister_question, on_lister_done};
    struct round *round = malloc(sizeof *round);
    if (!round)
        return NULL;
    *round = (struct round){.setup = *setup, .launches = launches, .done = done, .owner = owner};
    round->setup.start_timeout_ms = child_start_timeout_ms(setup->timeout_ms);
    round->lister = child_start(&round->setup, "auto", &events, round);
    if (round->lister)
        return round;
    free(round);
    return NULL;
}

void round_cancel(struct round *round)
{
    if (round->lister)
        child_abandon(round->lister);
    for (size_t i = 0; i < COUNT(round->slots); i++)
        if (round->slots[i].child)
            child_abandon(round->slots[i].child);
    facts_clear(&round->facts);
    free(round);
}
