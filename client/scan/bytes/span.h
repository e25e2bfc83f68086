/* Bounded reads from a file, or from a member of a wheel. The parsers see nothing else. */
#pragma once

#include "core/util/text.h"

#include <stdint.h>

/* The parsers read little-endian headers straight into structures. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a little-endian host");

#define CUT_OFF "is cut off"

struct source {
    /* Reads all of it, or says why not through source_refuse(). */
    bool (*read)(struct source *source, uint64_t offset, void *to, size_t size);
    bool is_slow_to_rewind; /* but it remembers small reads that it has served */
    bool had_accident;      /* the problem is the disk's or the memory's, and not the file's */
    struct word problem;    /* the first, to follow "The file "; empty if there was none */
};

struct span {
    struct source *source;
    uint64_t offset, size;
};

/* Always false, so that a parser can return it. */
bool source_refuse(struct source *source, const char *problem);

/* The same for an errno, which is an accident unless the file is merely absent or locked. */
bool source_refuse_errno(struct source *source, int error);

/* Each of these refuses the source as cut off if it would leave the span. */
bool span_read(struct span span, uint64_t at, void *to, size_t size);
bool span_part(struct span span, uint64_t at, uint64_t size, struct span *part);

/* As much as there is from `at` on, as a string; empty if there is nothing. */
void span_text(struct span span, uint64_t at, char *to, size_t size);

/* Moves *at to the next place that holds these bytes; false if there is none. */
bool span_find(struct span span, const void *bytes, size_t size, uint64_t *at);

/* Moves *at past the next place that holds `marker`, and reads what follows it. */
bool span_text_after(struct span span, const char *marker, uint64_t *at, char *to, size_t size);

bool span_mentions(struct span span, const char *text);

/* Bytes that are in memory already. */
struct memory_source {
    struct source source;
    const char *bytes;
};

struct span span_of_memory(struct memory_source *memory, const void *bytes, size_t size);
