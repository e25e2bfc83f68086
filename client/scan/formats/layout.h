/* The containers that hold fatbins: ELF, Windows PE, and static archives. */
#pragma once

#include "client/scan/formats/binary.h"

/* A binary while it is being read. Give the inventory its pool, and zero the rest. */
struct layout {
    struct binary binary;
    struct inventory inventory;
    struct span strings;      /* its read-only data */
    struct span symbol_names; /* of what it imports and exports */
    bool has_unread_code;
};

/* Each is true, with nothing found, for a sound file of a machine that CUDA does not run on. */
bool layout_read_elf(struct span file, struct layout *layout);
bool layout_read_pe(struct span file, struct layout *layout);
bool layout_read_archive(struct span file, struct layout *layout);

/* Keeps the string at `at`. */
const char *layout_keep_name(struct layout *layout, struct span names, uint64_t at);

/* Notes the library that is named at `at`. */
bool layout_add_needed(struct layout *layout, struct span names, uint64_t at);

/* Makes the searches, a sum of enum string_search, in these bytes. */
void layout_search(struct layout *layout, struct span strings, unsigned searches);
