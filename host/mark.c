#include "host/mark.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

void mark_set_open(int fd, int64_t ms)
{
    /* Cleaners of /tmp go by the time of access, so that one stays true. */
    struct timespec times[] = {{.tv_nsec = UTIME_NOW}, {ms / 1000, ms % 1000 * 1000000}};
    futimens(fd, times);
}

void mark_set(int folder, const char *name, int64_t ms)
{
    int fd = openat(folder, name, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    mark_set_open(fd, ms);
    close(fd);
}

int64_t mark_get(int folder, const char *name)
{
    /* A new file has the date until it is set, and no machine has been up for that long. */
    const time_t longest_uptime_s = 1000 * 1000 * 1000;
    struct stat file;
    if (fstatat(folder, name, &file, AT_SYMLINK_NOFOLLOW) != 0 ||
        file.st_mtim.tv_sec > longest_uptime_s)
        return -1;
    return (int64_t)file.st_mtim.tv_sec * 1000 + file.st_mtim.tv_nsec / 1000000;
}
