/* Ends the probe with a failed cuInit, and with what tells the causes of its code apart. */
#pragma once

#include <stdnoreturn.h>

noreturn void conclude_with_clues(int result);
