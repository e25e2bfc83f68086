/* This machine as the calling process sees it, from whichever source can speak for it. */
#pragma once

#include "client/lib/options.h"
#include "core/wire/json.h"

struct machine {
    struct facts facts; /* in the view's numbering; the caller clears them */
    struct view view;
    struct refusal refusal; /* the daemon's last, if it gave one */
};

/* False, with `trouble`, if there are no facts to be had. */
bool machine_learn(struct machine *machine, bool refresh, const cuprobe_options *options,
                   struct explanation *trouble);
