/* One round: a probe lists the GPUs, and launches on those whose results are not known.
 *
 * One probe serves them all, in turn, because each new process may pay to start every GPU again.
 * If it dies on one, another takes over those after it. Where that gets nowhere, or hangs too, they
 * get a probe each, so that the fault stays with its GPU and the waits overlap. */
#pragma once

#include "daemon/child.h"
#include "daemon/launches.h"

struct round;

/* The round is over and freed. The callee owns the facts. */
typedef void round_done(void *owner, struct facts facts);

/* `launches` must outlive the round. Calls `done` once, from the loop. NULL without memory. */
struct round *round_start(const struct probe_setup *setup, const struct launches *launches,
                          round_done *done, void *owner);

void round_cancel(struct round *round);
