/* Arch lists, in the spellings of nvcc, CMake, PyTorch and the messages that print them. */
#pragma once

#include "core/nvidia/code.h"

/* Fills in code that has room for MAX_TARGETS images. */
bool archlist_parse(const char *text, struct code *code, struct error *error);

/* The same for a list as a tool wrote it, which takes no memory to read. */
bool archlist_parse_plain(const char *text, struct code *code, struct error *error);

/* Narrows the toolkit to what the user said: "12.4", "12.4.1", "cu124" or just "12". */
bool archlist_state_toolkit(struct code *list, const char *version, struct error *error);
