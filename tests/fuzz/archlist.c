#include "core/builds/archlist.h"
#include "tests/fuzz/fuzz.h"

void fuzz(char *text, size_t length)
{
    struct code list = CODE_WITH_ROOM;
    struct error error;
    (void)length;
    if (archlist_parse(text, &list, &error))
        exercise_list(&list);
    else
        exercise_error(&error);
}
