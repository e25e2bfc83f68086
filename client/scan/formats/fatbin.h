/* Fatbins: runs of modules, each with its images. Only their headers are read. */
#pragma once

#include "client/scan/formats/inventory.h"

#define FATBIN_MAGIC "\x50\xed\x55\xba"

bool fatbin_read(struct span run, struct inventory *inventory);

/* Reads the fatbins wherever they are in a file.
 *
 * With no inventory it is a rehearsal. Where the fatbins are is written at the end of a library,
 * which a packed one would have to be unpacked twice for. This makes the same reads as
 * fatbin_read() in one pass, so that the source can remember them. */
void fatbin_search(struct span file, struct inventory *inventory);
