#include "probe/pace.h"

#include "core/machine/transcript.h"
#include "host/clock.h"
#include "host/mark.h"
#include "probe/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    POLL_MICROSECONDS = 25 * 1000,
    /* Time for a new holder to mark the file, or for a killed one to leave. */
    GRACE_POLLS = 10,
    /* A step that takes this part of its limit shows that the driver has a queue. */
    SLOW_FRACTION = 8,
};

static struct {
    int folder;
    int step_limit_ms, start_limit_ms;
    int64_t step_began_ms;
    int turns[3]; /* two of a listing's and GPUs', and the start's; -1 where there is none */
} pace = {.folder = -1, .turns = {-1, -1, -1}};

void pace_set(int folder, int step_limit_ms, int start_limit_ms)
{
    fcntl(folder, F_SETFD, FD_CLOEXEC);
    pace.folder = folder;
    pace.step_limit_ms = step_limit_ms;
    pace.start_limit_ms = start_limit_ms;
    pace.step_began_ms = clock_now_ms();
}

void step(const char *name)
{
    int64_t now = clock_now_ms();
    int limit_ms = strcmp(name, START_STEP) == 0 ? pace.start_limit_ms : pace.step_limit_ms;
    if (now - pace.step_began_ms > pace.step_limit_ms / SLOW_FRACTION)
        mark_set(pace.folder, PROGRESS_MARK, now);
    pace.step_began_ms = now;
    for (size_t i = 0; i < COUNT(pace.turns); i++)
        if (pace.turns[i] >= 0)
            mark_set_open(pace.turns[i], now + limit_ms);
    say("step %s", name);
}

/* While the driver works through a queue, the holder's deadline moves too. */
static bool holder_is_overdue(const char *file)
{
    int64_t now = clock_now_ms(), progress = mark_get(pace.folder, PROGRESS_MARK);
    return mark_get(pace.folder, file) < now &&
           (progress < 0 || progress + pace.start_limit_ms < now);
}

/* Whether a probe that has waited since then has seen nobody get on for a whole start. */
static bool queue_is_stalled(int64_t since_ms)
{
    int64_t progress = mark_get(pace.folder, PROGRESS_MARK);
    return MAX(since_ms, progress) + pace.start_limit_ms < clock_now_ms();
}

static int take(const char *name, bool is_optional)
{
    char file[96];
    TEXT_SET(file, "%s.turn", name);
    int turn = openat(pace.folder, file, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (turn < 0)
        return -1; /* no folder, or a full one: an answer matters more */

    int overdue_polls = 0;
    int64_t began_ms = clock_now_ms();
    while (flock(turn, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        step(TURN_STEP);
        overdue_polls = holder_is_overdue(file) ? overdue_polls + 1 : 0;
        if (is_optional && (overdue_polls > GRACE_POLLS || queue_is_stalled(began_ms))) {
            close(turn);
            return -1;
        }
        if (overdue_polls > GRACE_POLLS)
            conclude("stuck");
        usleep(POLL_MICROSECONDS);
    }
    pace.turns[is_optional ? 2 : pace.turns[0] >= 0] = turn;
    step(TURN_STEP);
    return turn;
}

int turn_take(const char *name)
{
    return take(name, false);
}

int turn_take_start(void)
{
    return take("start", true);
}

void turn_end(int turn)
{
    for (size_t i = 0; i < COUNT(pace.turns); i++)
        if (pace.turns[i] == turn)
            pace.turns[i] = -1;
    if (turn >= 0)
        close(turn);
}
