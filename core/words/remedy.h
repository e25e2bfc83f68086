/* A remedy in words. */
#pragma once

#include "core/advice/remedy.h"
#include "core/words/explanation.h"

/* Adds the remedy for this result to the fix, if there is one. */
void explain_remedy(const struct question *question, const struct result *result,
                    struct explanation *explanation);

/* "driver 550.54.14 or newer" */
struct word name_driver(const struct gpu *gpu, struct driver_minimum minimum);
