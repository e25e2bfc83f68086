/* Builds out of all that an environment has. */
#pragma once

#include "client/scan/scan.h"

/* Leaves out the packages that have nothing to do with CUDA, but adds at least one build. */
void survey_read(struct scan *scan, struct environment *environment, const char *label);
