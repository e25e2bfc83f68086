#include "host/restraints.h"

#include "core/machine/failure.h"
#include "core/util/hash.h"

#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* A quarter of the smallest default. CUDA opens several files for each GPU, and starts threads. */
enum {
    TIGHT_COUNT = 256
};

static rlim_t limit_of(int resource)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

/* Landlock shows only as no-new-privileges, which it requires. */
int64_t restraints_hash(void)
{
    static const int resources[] = {RLIMIT_AS, RLIMIT_DATA, RLIMIT_NOFILE, RLIMIT_NPROC};
    uint64_t hash = hash_number(HASH_START, prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0));
    hash = hash_number(hash_number(hash, prctl(PR_GET_SECCOMP)), getgroups(0, NULL));
    for (size_t i = 0; i < COUNT(resources); i++)
        hash = hash_number(hash, (int64_t)limit_of(resources[i]));
    return (int64_t)(hash >> 1);
}

int64_t restraints_address_space(void)
{
    rlim_t all = limit_of(RLIMIT_AS), data = limit_of(RLIMIT_DATA);
    return MIN(all, data) > INT64_MAX ? -1 : (int64_t)MIN(all, data);
}

unsigned restraints_clues(void)
{
    return (restraints_address_space() >= 0 ? CLUE(CLUE_ADDRESS_LIMIT) : 0) |
           (limit_of(RLIMIT_NOFILE) < TIGHT_COUNT ? CLUE(CLUE_DESCRIPTOR_LIMIT) : 0) |
           (limit_of(RLIMIT_NPROC) < TIGHT_COUNT ? CLUE(CLUE_PROCESS_LIMIT) : 0);
}
