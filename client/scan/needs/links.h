/* The libraries that a file loads: as the dynamic loader finds them, and as its package helps. */
#pragma once

#include "client/scan/packages/package.h"

/* One library of NVIDIA's, or any other with kernels. */
struct link {
    const char *name;
    const struct object *object; /* NULL if it has to be there and is not */
    const struct trait *row;     /* that says it is opened by name; or NULL */
};

struct links {
    LIST(struct link) libraries;
    const struct object *stub;     /* of the driver, on a run path; or NULL */
    const struct trait *companion; /* the `exports` row of a package that it extends; or NULL */
    const char
        *unseen; /* the first library that it needs and that is nowhere to be seen; or NULL */
    struct table loaded; /* by node */
};

/* Follows what `from` is linked to, and what that is linked to in turn. With `named`, also the
 * libraries that a program has in its strings, which it may open. */
struct links links_follow(struct package *package, const struct object *from,
                          const text_list *named);

/* For a library that an installed package opens by name. Its node is NULL if there is none. */
struct object links_find_by_name(struct package *package, const char *name);
