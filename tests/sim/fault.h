/* Trouble that a scenario asks for at a named call. */
#ifndef SIM_FAULT_H
#define SIM_FAULT_H

#include "scenario.h"

#include <stdbool.h>

/* What the faults leave for the entry point to do. */
struct effect {
    int error;
    bool sticky;
    bool wrong_value;
};

/* Rejects the scenario unless `faults` is NULL or a list of well-formed faults. */
void faults_validate(json_t *faults);

/* Acts out the faults in one list that match; may not return. `target` may be NULL. */
struct effect faults_run(json_t *faults, const char *call, const char *target);

/* The same for the driver's faults and then those of `gpu`, which may be NULL. */
struct effect faults_at(const char *call, const struct gpu *gpu, const char *target);

void sleep_ms(int milliseconds);

/* Sleeps inside the driver's one lock, which every process on the simulated machine shares. */
void sleep_in_turn_ms(int milliseconds);

#endif
