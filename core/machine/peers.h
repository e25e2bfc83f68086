/* Whether data really moves between two GPUs. */
#pragma once

#include "core/machine/facts.h"

/* Pairs grow with the square, and each costs two contexts. */
enum {
    MAX_PEER_GPUS = 32
};

/* From the least to the most that is known. */
enum peer_state {
    PEER_UNKNOWN,
    PEER_UNSUPPORTED,
    PEER_BROKEN,
    PEER_OK
};

struct pair {
    int gpus[2];
    enum peer_state state;
    char detail[320]; /* a clause; empty if the state says it all */
};

struct transcript;

/* Settles a pair that must not or cannot be probed, and returns whether it did. */
bool pair_settle_unprobed(struct pair *pair, const struct facts *listing);
void pair_settle(struct pair *pair, const struct transcript *transcript);

extern const char *const peer_state_names[PEER_OK + 1];
