/* The images of one file, counted by target and grouped by the modules that have them. */
#pragma once

#include "client/scan/bytes/span.h"
#include "core/nvidia/code.h"
#include "core/util/pool.h"

/* An image, and where its bytes are. */
struct payload {
    struct image image;
    struct span bytes;
};

/* The modules that have the same targets. */
struct image_set {
    struct code code;
    uint64_t hash;
    struct payload largest, smallest; /* among the modules' first images */
};

struct tally {
    struct image image; /* with the newest version, and the most demanding compression */
    size_t count;
};

struct inventory {
    struct pool *pool;
    size_t module_count;
    size_t header_count; /* of modules, and of images of every kind */
    LIST(struct tally) tallies;
    LIST(struct image_set) sets;
    const char *kernel_names; /* a few from the first set, once it is settled; or NULL */
};

void inventory_add_image(struct inventory *inventory, struct image image);

/* `sample` is the module's oldest cubin, or failing that its oldest PTX. */
bool inventory_add_module(struct inventory *inventory, const struct code *module,
                          struct payload sample);

/* For a file that is one image. */
bool inventory_add_bare(struct inventory *inventory, struct payload payload);

/* Puts the set that speaks for the file first, with its toolkit, and drops those that would have
 * come before it but have no kernels. This reads a little of each. */
void inventory_settle(struct inventory *inventory);
