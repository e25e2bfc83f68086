/* Finds the compilers that packages call at run time, and reads their versions off the files. */
#pragma once

#include "client/scan/packages/package.h"
#include "core/builds/build.h"

typedef LIST(struct need) need_list;

/* Those that the package's rows call for. `toolkit` is that of its main kernels, or 0. */
need_list compilers_find(struct package *package, int toolkit);
