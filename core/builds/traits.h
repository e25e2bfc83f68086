/* What cannot be read off a package's files: the rows of traits.tsv, which explains each kind. */
#pragma once

#include "core/util/text.h"

enum trait_kind {
    SHIPS_KERNELS,
    WANTED_ON_GPU,
    INCIDENTAL,
    COMES_WITH_PYTHON,
    HAS_PLUGINS,
    OPENS,
    LIBRARY_FOLDER,
    KNOWN_BY,
    STATES_VERSION,
    ARCH_LIST_IN,
    NEVER_SPEAKS,
    EXPORTS,
    LOADS_FIRST,
    COMPILES_WITH,
    FEATURE_USES_TRITON,
    PICKS_FILE_FOR,
    SETTLES_FOR_NEAR_CUDA,
    INSISTS_ON_CUDA_OF,
};

struct trait {
    const char *packages;      /* patterns, with spaces between them */
    const char *first_version; /* "0" for all */
    enum trait_kind kind;
    const char *kind_name, *value, *source;
};

extern const struct trait traits[];
extern const size_t trait_count;

/* Steps `row` through the table's rows of one kind. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `row` */
#define EACH_TRAIT(row, wanted)                                                                    \
    for (const struct trait *row = trait_next(NULL, wanted); row; row = trait_next(row, wanted))
/* NOLINTEND(bugprone-macro-parentheses) */

const struct trait *trait_next(const struct trait *after, enum trait_kind kind);

/* In lower case and with hyphens, as the names of packages are compared. */
struct word package_key(const char *name);

/* `version` may be NULL, which counts as older than any. */
bool trait_is_of(const struct trait *row, const char *key, const char *version);

/* Copies the next of several words in a field. False after the last. */
bool trait_next_word(const char **field, struct word *word);

/* Whether any of the patterns in a field matches. */
bool trait_matches(const char *field, const char *name);
