#include "core/util/shallow.h"

#include <stdbool.h>

enum {
    MAX_DEPTH = 16
};

json_t *shallow_parse(const char *text, size_t length, size_t flags)
{
    bool is_in_string = false;
    for (size_t at = 0, depth = 0; at < length; at++) {
        if (is_in_string && text[at] == '\\')
            at++;
        else if (text[at] == '"')
            is_in_string = !is_in_string;
        else if (!is_in_string && (text[at] == '[' || text[at] == '{') && ++depth > MAX_DEPTH)
            return NULL;
        else if (!is_in_string && (text[at] == ']' || text[at] == '}') && depth-- <= 1)
            break;
    }
    return json_loadb(text, length, flags, NULL);
}
