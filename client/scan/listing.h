/* Puts builds into a scan, with the files that `cuprobe scan` shows. */
#pragma once

#include "client/scan/scan.h"

/* Adds those of an assembled package's files and libraries that no other package has shown. */
void listing_add(struct scan *scan, const struct package *package, const struct build *build);

/* Assembles a package, and adds its build and its files. */
struct assembly listing_add_build(struct scan *scan, struct package *package);
