#include "fault.h"

#include "log.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

struct fault {
    const char *call, *target;
    const char *to_stdout, *to_stderr;
    int delay_ms, serial_ms, error, sticky, hang, crash, wrong_value;
};

static struct fault parse(json_t *object)
{
    struct fault fault = {0};
    json_error_t error;

    if (json_unpack_ex(object, &error, JSON_STRICT, "{s:s s?s s?s s?s s?i s?i s?i s?b s?b s?b s?b}",
                       "call", &fault.call, "target", &fault.target, "stdout", &fault.to_stdout,
                       "stderr", &fault.to_stderr, "delay_ms", &fault.delay_ms, "serial_ms",
                       &fault.serial_ms, "error", &fault.error, "sticky", &fault.sticky, "hang",
                       &fault.hang, "crash", &fault.crash, "wrong_value", &fault.wrong_value) != 0)
        scenario_reject("a fault", error.text);
    return fault;
}

void faults_validate(json_t *faults)
{
    if (faults && !json_is_array(faults))
        scenario_reject("faults", "not a list");
    for (size_t i = 0; i < json_array_size(faults); i++)
        parse(json_array_get(faults, i));
}

void sleep_ms(int milliseconds)
{
    struct timespec left = {milliseconds / 1000, milliseconds % 1000 * 1000000L};

    while (milliseconds > 0 && nanosleep(&left, &left) != 0)
        continue;
}

/* The lock is the scenario's folder, which stays when a test replaces the file. */
void sleep_in_turn_ms(int milliseconds)
{
    char path[PATH_MAX];

    if (milliseconds == 0)
        return;
    snprintf(path, sizeof path, "%s", getenv("CUDA_SIM_SCENARIO"));
    int lock = open(dirname(path), O_RDONLY | O_CLOEXEC);
    if (flock(lock, LOCK_EX) != 0)
        scenario_reject(path, "cannot be locked");
    sleep_ms(milliseconds);
    close(lock);
}

/* "cuMemAlloc" names cuMemAlloc_v2 as well. */
static bool names_call(const char *name, const char *call)
{
    size_t length = strlen(name);

    return strcmp(name, "*") == 0 ||
           (strncmp(name, call, length) == 0 && (call[length] == '\0' || call[length] == '_'));
}

static bool matches(const struct fault *fault, const char *call, const char *target)
{
    return names_call(fault->call, call) &&
           (!fault->target || (target && strcmp(fault->target, target) == 0));
}

static _Noreturn void crash(void)
{
    prctl(PR_SET_DUMPABLE, 0); /* no core file */
    signal(SIGSEGV, SIG_DFL);  /* no sanitizer report */
    for (;;)
        raise(SIGSEGV);
}

static void act_out(const struct fault *fault)
{
    if (fault->to_stdout)
        dprintf(STDOUT_FILENO, "%s", fault->to_stdout);
    if (fault->to_stderr)
        dprintf(STDERR_FILENO, "%s", fault->to_stderr);
    sleep_ms(fault->delay_ms);
    sleep_in_turn_ms(fault->serial_ms);
    if (fault->crash)
        crash();
    while (fault->hang)
        pause();
}

struct effect faults_run(json_t *faults, const char *call, const char *target)
{
    struct effect effect = {0};

    for (size_t i = 0; i < json_array_size(faults) && !effect.error; i++) {
        struct fault fault = parse(json_array_get(faults, i));

        if (!matches(&fault, call, target))
            continue;
        log_event("fault %s", call);
        act_out(&fault);
        effect.error = fault.error;
        effect.sticky = fault.sticky;
        effect.wrong_value |= fault.wrong_value != 0;
    }
    return effect;
}

struct effect faults_at(const char *call, const struct gpu *gpu, const char *target)
{
    struct effect of_driver = faults_run(scenario()->faults, call, target);

    if (of_driver.error || !gpu)
        return of_driver;
    struct effect of_gpu = faults_run(gpu->faults, call, target);
    of_gpu.wrong_value |= of_driver.wrong_value;
    return of_gpu;
}
