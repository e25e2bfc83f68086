/* What the failure of a probe means to a user. */
#pragma once

#include "core/machine/failure.h"
#include "core/words/explanation.h"

#define FIX_FOR_SLOW_DRIVER                                                                        \
    "if nvidia-smi is slow to start too, turn on persistence mode (sudo nvidia-smi -pm 1) or "     \
    "allow more time (--timeout 600, and for a daemon, cuprobed --probe-timeout 120); if it "      \
    "hangs, look for Xid errors in dmesg."

/* Makes the limits among `clues` the thing to mend, if there are any. */
void failure_blame_limits(unsigned clues, struct explanation *explanation);

/* Says so if the failure is an old one that could not be tried again. */
void failure_say_if_earlier(const struct failure *failure, struct explanation *explanation);

/* For a failure before any GPU was listed; `library` is the libcuda that was loaded. */
void failure_explain_driver(const struct failure *failure, const char *library,
                            struct explanation *explanation);
void failure_explain_gpu(const struct failure *failure, struct explanation *explanation);
