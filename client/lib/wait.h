/* Waiting under one deadline, and reading a reply under it. */
#pragma once

#include "core/wire/status.h"
#include "core/words/failure.h"

struct wait {
    int64_t deadline_ms;
    int64_t slow_ms;
    void (*on_slow)(const char *awaited); /* called once, if the wait gets long; may be NULL */
    const char *awaited;
};

struct wait wait_begin(int timeout_ms, void (*on_slow)(const char *awaited));
bool wait_is_over(const struct wait *wait);

/* Sleeps a moment before another try. False once the deadline has passed. */
bool wait_to_retry(struct wait *wait);

/* Reads one line, as status_read() does. *reply is NULL too if the peer hung up or was late. */
bool wait_for_status(struct wait *wait, int fd, struct facts *facts, json_t **reply);
