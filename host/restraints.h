/* The limits and sandboxes that can make CUDA fail for this process alone. */
#pragma once

#include <stdint.h>

/* A hash of them all. */
int64_t restraints_hash(void);

/* The most memory that it may map, or -1 for no limit. CUDA reserves many gigabytes to start. */
int64_t restraints_address_space(void);

/* The CLUE() bits of the limits that are tight enough to explain a failure. */
unsigned restraints_clues(void);
