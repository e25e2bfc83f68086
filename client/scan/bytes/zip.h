/* The directory of a zip file, zip64 included. */
#pragma once

#include "client/scan/bytes/member.h"

struct zip_entry {
    struct member_place place; /* whose offset is that of the member's header */
    unsigned mode;             /* as in stat(); 0 if it was not packed on Unix */
    bool is_readable;          /* neither encrypted, nor packed with anything but deflate */
};

/* Whether it ends as a zip does. Anything may come before one, such as a script that unpacks it. */
bool zip_has_directory(struct span file);

/* Offers every entry. Refuses an archive that would unpack to more than its size can honestly
 * hold. Sets up `unpacking` for the members. */
typedef void zip_visitor(char *name, const struct zip_entry *entry, void *context);
bool zip_visit(struct span zip, zip_visitor *visit, void *context, struct unpacking *unpacking);

/* Where the entry's bytes are. */
bool zip_locate(struct span zip, const struct zip_entry *entry, struct member_place *place);
