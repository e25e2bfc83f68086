/* The probe's lines, as core/machine/transcript.h lists them. */
#pragma once

#include "core/util/text.h"

#include <stdnoreturn.h>

/* Takes `fd` for the lines, and sends whatever the driver prints to /dev/null. With `has_parent`,
 * it is a socket on which questions get answers. */
void output_open(int fd, bool has_parent);

PRINTF_LIKE(1) void say(const char *format, ...);

/* Whether the GPU at hand is to get a launch. Always, if there is nobody to ask. */
bool ask(void);

/* Says the last line and exits, skipping the driver's exit handlers, which can hang. */
PRINTF_LIKE(1) noreturn void conclude(const char *format, ...);
