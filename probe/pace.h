/* The probe's steps, and its turns in the driver.
 *
 * A turn keeps a probe out while an earlier one is still in there. A hung driver holds its callers
 * beyond SIGKILL, and they would pile up, daemon after daemon. */
#pragma once

/* Turns are files in `folder`; with -1 there are none. The limits are the parent's deadlines. */
void pace_set(int folder, int step_limit_ms, int start_limit_ms);

/* Says what comes next, and promises those who wait for a turn that it will be done in time. */
void step(const char *name);

/* Waits for a holder that keeps its promises, and ends the probe behind one that does not. The
 * turn lasts until turn_end(), or else until the process is really gone. */
int turn_take(const char *name);
void turn_end(int turn);

/* Starts that share the driver's queue all end late, with no sign of getting on, so they take
 * turns. Behind one that hangs this goes ahead, since it may not see the GPU at fault. */
int turn_take_start(void);
