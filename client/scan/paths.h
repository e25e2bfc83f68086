/* Builds out of whatever is at a path: a file, a wheel, a folder, an environment or its Python. */
#pragma once

#include "client/scan/scan.h"

/* False for a file that is no build, and is not named like one. */
bool paths_read(struct scan *scan, const char *path, struct error *error);
