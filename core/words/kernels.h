/* The judge's result for some code, in words. */
#pragma once

#include "core/judge/judge.h"
#include "core/words/explanation.h"

/* Adds what is the case. It adds a fix only for a doubt, as a failure has its remedy. */
void explain_kernels(const struct question *question, const struct code *code,
                     const struct result *result, struct explanation *explanation);

/* Warns where a newer toolkit than a list's assumed one would fail; else leaves `note` empty. */
void explain_assumed_toolkit(const struct question *question, const struct result *result,
                             char *note, size_t size);
