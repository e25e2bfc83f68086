/* Builds out of an installed package, with its plugins and its companion. */
#pragma once

#include "client/scan/scan.h"

/* By the name that it is installed or imported under. False if there is none. */
bool installed_read_package(struct scan *scan, struct environment *environment, const char *name);
