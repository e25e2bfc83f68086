/* pdsh, clush, srun --label and parallel --tag put the host before each line. Salt puts it on a
 * line of its own, and indents what follows. */
#pragma once

#include <stdbool.h>

#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-@/"

struct labelled_line {
    const char *label; /* empty for a line that has none */
    const char *text;
};

char *next_line(char *line);

bool has_labels(char *text);

/* `heading` is the label that stood alone above this line, or NULL. */
struct labelled_line split_label(char *line, const char **heading);
