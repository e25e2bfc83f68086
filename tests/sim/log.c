#include "log.h"

#include "scenario.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void log_event(const char *format, ...)
{
    const char *path = getenv("CUDA_SIM_LOG");
    va_list arguments;

    if (!path)
        return;
    FILE *file = fopen(path, "ae");
    if (!file)
        scenario_reject(path, strerror(errno));

    /* Buffered until fclose, so the lines of concurrent processes never interleave. */
    fprintf(file, "%d ", (int)getpid());
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    fputc('\n', file);
    fclose(file);
}

int log_count(const char *event)
{
    const char *path = getenv("CUDA_SIM_LOG");
    char logged[64];
    int count = 0;

    if (!path)
        scenario_reject("CUDA_SIM_LOG", "not set");
    FILE *file = fopen(path, "re");
    while (file && fscanf(file, "%*s %63s%*[^\n]", logged) == 1)
        count += strcmp(logged, event) == 0;
    if (file)
        fclose(file);
    return count;
}
