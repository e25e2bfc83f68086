/* Where the dynamic loader would look for a library, for finding one without loading it. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#define PATH_VARIABLE "LD_LIBRARY_PATH"

typedef bool path_taker(const char *path, void *context);

/* Copies the next folder of a list such as PATH, where an empty one means ".". *list may be NULL,
 * as it is after the last. */
bool next_folder(const char **list, char folder[PATH_MAX]);

/* LD_LIBRARY_PATH as it was when this process started, since the loader reads it only then. For
 * the caller to free; empty if it was not set, and NULL without memory. */
char *loader_library_path(void);

/* Offers each path in the loader's order, until one is taken: those in `library_path`, which may
 * be NULL, in its cache, and in the system's folders. */
bool loader_search(const char *name, const char *library_path, path_taker *take, void *context);
