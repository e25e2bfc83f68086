/* A machine's facts in the forms that schedulers and monitors read. */
#pragma once

#include "core/machine/facts.h"

#include <stdio.h>

struct exporter {
    const char *name;
    void (*write)(FILE *out, const struct facts *facts, const struct target_set *runnable);
    const char *without_facts; /* what to write when there are none; NULL to write nothing */
};

/* NULL if there is no such format. */
const struct exporter *format_find(const char *name);
