/* Keeps a probe out of the driver while an earlier one is still in there. A hung driver holds its
 * callers beyond SIGKILL, and they would pile up, daemon after daemon. */
#pragma once

/* Takes the lock `name` in `folder` until the process ends, promising to be done in `limit_ms`.
 * Waits for a holder that is within its own promise, and ends the probe behind one that is not. */
void turn_take(int folder, const char *name, long limit_ms);
