#include "probe/turn.h"

#include "core/machine/transcript.h"
#include "probe/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    POLL_MICROSECONDS = 25 * 1000,
    /* Time for a new holder to stamp the file, or for a killed one to leave. */
    GRACE_POLLS = 10,
};

void turn_take(int folder, const char *name, long limit_ms)
{
    char file[96];
    TEXT_SET(file, "%s.turn", name);
    int lock = openat(folder, file, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (lock < 0)
        return; /* no folder, or a full one: an answer matters more */

    /* The file's time is the holder's deadline. */
    struct stat held;
    int overdue_polls = 0;
    while (flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        say("step " TURN_STEP);
        bool overdue = fstat(lock, &held) == 0 && held.st_mtime < time(NULL);
        overdue_polls = overdue ? overdue_polls + 1 : 0;
        if (overdue_polls > GRACE_POLLS)
            conclude("stuck");
        usleep(POLL_MICROSECONDS);
    }
    struct timespec deadline = {.tv_sec = time(NULL) + (limit_ms + 999) / 1000};
    futimens(lock, (struct timespec[]){deadline, deadline});
}
