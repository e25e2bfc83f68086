#include "core/advice/torch_pick.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Higher is better; 0 if it does not run on them all. No JIT comes first, then the wheel that
 * plain pip gets, then the newer CUDA. */
static int merit(const struct torch_wish *wish, const struct torch_wheel *wheel)
{
    struct torch_build made;
    bool is_native = true;
    if (wheel->is_doubtful || strcmp(wheel->platform, wish->platform) != 0)
        return 0;
    torch_make_build((struct torch_release){wheel, 0}, &made);
    if (!made.simple.build.code.image_count)
        return 0;

    for (size_t i = 0; i < wish->count; i++) {
        enum reason reason = judge(&wish->questions[i], &made.simple.build.code).reason;
        if (reason_verdict(reason) != VERDICT_RUNS)
            return 0;
        is_native &= reason == REASON_NATIVE;
    }
    return (is_native * 2 + wheel->is_on_pypi) * CUDA_NO_LIMIT + torch_cuda(wheel);
}

/* Series in one line, so that 1.13 and 2.0 are neighbours. */
static int place_of(int major, int minor)
{
    return major < 2 ? minor : (major - 2) * 100 + 14 + minor;
}

/* Lower is nearer. */
static int distance(struct torch_release release, struct torch_number wanted)
{
    int apart =
        place_of(release.wheel->major, release.wheel->minor) - place_of(wanted.major, wanted.minor);
    if (apart == 0 && release.patch == wanted.patch)
        return 0;
    return (abs(apart) * 2 + (apart < 0) + 1) * 100 - release.patch;
}

struct torch_release torch_nearest(const struct torch_wish *wish, struct torch_number wanted)
{
    struct torch_release best = {0};
    int best_distance = INT_MAX, best_merit = 0;

    for (const struct torch_wheel *row = torch_wheels; row < torch_wheels + torch_wheel_count;
         row++) {
        bool has_wanted = row->major == wanted.major && row->minor == wanted.minor &&
                          torch_has_patch(row, wanted.patch);
        struct torch_release release = {row, has_wanted ? wanted.patch : torch_last_patch(row)};
        int apart = distance(release, wanted);
        int worth = apart <= best_distance ? merit(wish, row) : 0;
        if (worth > (apart < best_distance ? 0 : best_merit)) {
            best = release;
            best_distance = apart;
            best_merit = worth;
        }
    }
    return best;
}

struct torch_release torch_oldest(const struct torch_wish *wish)
{
    struct torch_release oldest = torch_nearest(wish, (struct torch_number){1, 0, 0});
    return oldest.wheel ? torch_nearest(wish, (struct torch_number){oldest.wheel->major,
                                                                    oldest.wheel->minor, 0})
                        : oldest;
}

struct torch_release torch_newest(const struct torch_wish *wish)
{
    return torch_nearest(wish, (struct torch_number){99, 0, 0});
}
