/* Reads what cuprobe-probe prints. The probe reports raw results; their meaning is decided here.
 *
 *   step NAME                   what it is about to do, in case it never returns
 *   library PATH                the libcuda that it loaded
 *   cuda 12020                  cuDriverGetVersion
 *   version 535.171.04
 *   gpu UUID CC PCI MINOR NODE USE NAME...
 *                               MINOR is -1 if not known; NODE is "node" if /dev has it, else "-";
 *                               USE is "free", "busy" or "prohibited"
 *   lost CALL CODE              a query about that GPU failed
 *   listed                      no more GPUs
 *
 * It then visits the GPUs in turn:
 *
 *   at INDEX                    what follows is about this one
 *   version 535.171.04
 *   state MINOR NODE USE BRAND  as it is now, with what NVML adds; BRAND is "-" if not known
 *   among GPUS INSTANCES        how many NVML counts on the machine and on this GPU, or 0
 *   no-jit                      it cannot launch here, and finds no PTX compiler to load
 *   ask                         it waits for its parent to say whether to launch here
 *   ran TARGET
 *   skipped TARGET              our image is too new for the driver
 *   refused TARGET CALL CODE
 *   left                        it has launched every target, and its context is gone
 *   peers ok|unsupported        in place of the launches, for a pair of GPUs
 *   done
 *
 * One of these may end it in place of "done":
 *
 *   error CALL CODE [TARGET]    any number of "clue NAME" may follow
 *   wrong WHAT                  a target, "copy" or "store": it ran, and gave another value
 *   unloadable WHY...           libcuda, or a symbol of it
 *   stuck                       an earlier probe is still in the driver
 */
#pragma once

#include "core/machine/facts.h"
#include "core/machine/peers.h"
#include "core/nvidia/tables.h"

/* The probe's cubins come from this toolkit, or from the first that knows their target. */
#define OLDEST_PROBE_TOOLKIT CUDA(11, 8)

/* From this step on, a failure is the fault of the link between two GPUs. */
#define PEER_STEP "peer access"

/* Each step has a deadline of its own. This one starts every GPU, and so gets a longer one. */
#define START_STEP "cuInit"

/* It is said again and again: queueing is not hanging. */
#define TURN_STEP "its turn"

/* The results are all in by this step, and only an error from the driver voids them. */
#define LAST_STEP "cuCtxDestroy_v2"

struct transcript {
    struct facts facts;
    char step[48];
    bool listed;
    size_t visited;  /* the GPUs from this index on have not been reached */
    struct gpu *gpu; /* the last one that has been; or NULL */
    bool has_left;   /* that one's launches are over */
    bool is_asking;  /* by its last line */
    bool ended;
    struct failure failure; /* what ended it early, if anything did */
    enum peer_state peers;
};

/* False for a line that no probe prints; the transcript has then ended, as failed. */
bool transcript_read_line(struct transcript *transcript, char *line);

/* Ends it with a failure, of the driver or the GPU as far as it got. Ignored after the end. */
void transcript_fail(struct transcript *transcript, struct failure failure);

/* Adds CLUE() bits to the failure that ended it. */
void transcript_add_clues(struct transcript *transcript, unsigned clues);
