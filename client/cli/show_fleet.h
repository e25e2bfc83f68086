#pragma once

#include "client/cli/fleet.h"
#include "core/words/report.h"

/* A row for each group and a column for each build, and then what to do about those that fail. */
void show_fleet(const struct fleet *fleet, const struct report *reports);
