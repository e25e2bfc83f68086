/* A hash table in a pool. A key is a name, an address, or a name within an address. */
#pragma once

#include "core/util/pool.h"

/* Zero it to start. */
struct table {
    struct slot *slots;
    size_t count, capacity;
};

/* NULL if the key is not there. Either part of a key may be NULL. */
void *table_get(const struct table *table, const void *owner, const char *name);

/* False if the key has a value already, which it keeps, or if the pool is exhausted. The table
 * borrows the name. */
bool table_add(struct pool *pool, struct table *table, const void *owner, const char *name,
               const void *value);
