/* The answer to a check: a verdict for each GPU, and one for them all. */
#pragma once

#include "core/judge/decide.h"

/* One build on one GPU. */
struct answer {
    const struct build *build;
    const char *file; /* that decided it; NULL if the build has no files */
    struct ruling ruling;
    struct finding finding;
    const char *oldest_driver; /* for the image that fits; NULL if there is none, or no number */
};

struct gpu_report {
    const struct gpu *gpu;
    struct answer *answers; /* one for each build */

    /* Those of its worst build, but for the driver, which is the oldest that suits them all. */
    const struct answer *worst;
    struct ruling ruling;
    struct finding finding;
    const char *oldest_driver;
};

enum {
    MAX_NOTES = 16
};

/* What is asked, of whichever machine. */
struct inquiry {
    const struct build *builds;
    size_t build_count; /* at least one */
    bool any;           /* the best GPU speaks for the report, instead of the worst */
    bool strict;        /* code that a build can do without has to work too */

    /* For a rollout: the GPUs of all the nodes of this platform, which a fix has to suit. The
     * builds then have to be for that platform too. NULL otherwise. */
    const struct facts *fleet;
};

/* Borrows the builds and the facts that it was made from. */
struct report {
    struct inquiry inquiry;
    struct finding finding;
    enum reason machine_fault; /* why there are no GPUs, if there are none */
    char probed_at[24];        /* as in the facts; empty without any */
    int64_t age_s;
    size_t gpu_count;
    struct gpu_report *gpus;
    size_t note_count;
    char notes[MAX_NOTES][640];
};

/* False without memory. Either way, end with report_clear(). */
bool report_answer(struct report *report, const struct inquiry *inquiry, const struct facts *facts,
                   const struct view *view);

/* The same for a single build. */
bool report_make(struct report *report, const struct build *build, const struct facts *facts,
                 const struct view *view, bool any);

/* Adds a note, unless it is empty or there already. */
void report_add_note(struct report *report, const char *note);

/* Has each fault of the machine say how long ago it was seen, since it may be mended by now. */
void report_date_faults(struct report *report);

/* For a machine that has no GPU to judge for, because of `trouble`. */
void report_trouble(struct report *report, const struct inquiry *inquiry,
                    const struct finding *trouble);

void report_clear(struct report *report);

/* What the report would give as its reason if it were about this build alone. */
enum reason report_build_reason(const struct report *report, size_t build);

/* Whether its one build is an arch list, so that there is nothing to name. */
bool report_is_of_arch_list(const struct report *report);
