/* The event log, $CUDA_SIM_LOG, by which tests count rounds, contexts and launches. */
#ifndef SIM_LOG_H
#define SIM_LOG_H

/* Appends the pid and the formatted text as one line. */
void log_event(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* How many lines, of any process, are of this event. */
int log_count(const char *event);

/* Logs a call that a correct program never makes, and returns `code`. */
static inline int misuse(const char *call, const char *why, int code)
{
    log_event("misuse %s %s", call, why);
    return code;
}

#endif
