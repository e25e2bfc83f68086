/* The assemblers that Triton would pick. */
#pragma once

#include "client/scan/needs/compilers.h"

/* For Triton itself. Each need is a copy of `pattern`, with the compiler filled in. */
void triton_find_assemblers(struct package *triton, struct need pattern, need_list *needs);

/* Likewise for the Triton that is installed beside the package, if there is one. */
void triton_find_installed(struct package *package, struct need pattern, need_list *needs);
