/* One run of cuprobe-probe, under a deadline that moves as it gets on. */
#pragma once

#include "core/machine/transcript.h"
#include "host/install.h"
#include "host/store.h"

#include <uv.h>

struct probe_setup {
    uv_loop_t *loop;
    struct path program;
    struct store store;   /* for the probes' locks */
    int timeout_ms;       /* for each step, such as creating a context */
    int start_timeout_ms; /* for cuInit, which starts every GPU */
};

struct child;

struct child_events {
    /* Whether the probe should launch on transcript->gpu, which the callee may fill in instead.
     * It comes once more after the launches, with transcript->has_left. May be NULL. */
    bool (*on_question)(void *owner, struct transcript *transcript);

    /* The transcript has ended, one way or another. The callee may move its facts out. */
    void (*on_done)(void *owner, struct transcript *transcript);
};

/* How long cuInit may take on this machine, where each other step gets `timeout_ms`. */
int child_start_timeout_ms(int timeout_ms);

/* `task` is the probe's argument. Calls on_done once, from the loop. NULL without memory. */
struct child *child_start(const struct probe_setup *setup, const char *task,
                          const struct child_events *events, void *owner);

/* Kills a child that is not done, and will not call back. */
void child_abandon(struct child *child);

/* Stops waiting for the abandoned children that have not died, so that the loop can close. */
void child_let_all_go(uv_loop_t *loop);
