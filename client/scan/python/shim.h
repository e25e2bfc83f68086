/* pyenv and asdf put a script on PATH, a shim, that picks the real Python when it is run. */
#pragma once

#include "client/scan/systems/system.h"

/* The path of the program that would be picked; `path` itself if it is no shim. */
const char *shim_see_through(const struct system *system, const char *path);
