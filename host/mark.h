/* A moment that processes tell each other, kept as the time of an empty file. It is by
 * clock_now_ms(), which nobody can set, and needs no room on the disk. */
#pragma once

#include <stdint.h>

/* When some probe last got through a slow step of the driver. */
#define PROGRESS_MARK "progress"

void mark_set(int folder, const char *name, int64_t ms);
void mark_set_open(int fd, int64_t ms);

/* -1 if it was never set. */
int64_t mark_get(int folder, const char *name);
