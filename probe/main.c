/* cuprobe-probe: the only program that loads libcuda. It says what it finds, and exits. */
#include "probe/driver.h"
#include "probe/launch.h"
#include "probe/list.h"
#include "probe/output.h"
#include "probe/pace.h"
#include "probe/peer.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static const char usage[] =
    "usage: cuprobe-probe [list | auto[=UUID,...] | GPU-UUID | GPU-UUID,GPU-UUID]\n"
    "  list      list the GPUs, without a context\n"
    "  auto      the same, and go on to probe each, or those named, in turn (the default)\n"
    "  GPU-UUID  probe that GPU; given two, test peer access between them\n"
    "cuprobed adds -p PARENT -o OUTPUT-FD -l LOCK-FOLDER-FD -n LISTING-LOCK\n"
    "-t STEP-MILLISECONDS -s START-MILLISECONDS.\n";

struct arguments {
    const char *task;
    pid_t parent;
    int output;
    int lock_folder;
    const char *listing_lock;
    int step_limit_ms, start_limit_ms;
};

static bool read_arguments(int argc, char **argv, struct arguments *arguments)
{
    *arguments = (struct arguments){.output = STDOUT_FILENO, .lock_folder = -1, .listing_lock = ""};
    for (int option; (option = getopt(argc, argv, "p:o:l:n:t:s:")) != -1;) {
        if (option == '?')
            return false;
        int number = (int)strtol(optarg, NULL, 10);
        if (option == 'p')
            arguments->parent = number;
        else if (option == 'o')
            arguments->output = number;
        else if (option == 'l')
            arguments->lock_folder = number;
        else if (option == 't')
            arguments->step_limit_ms = number;
        else if (option == 's')
            arguments->start_limit_ms = number;
        else
            arguments->listing_lock = optarg;
    }
    arguments->task = optind < argc ? argv[optind] : "auto";
    return argc - optind <= 1;
}

static void die_with(pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
}

static void prepare_environment(void)
{
    unsetenv("CUDA_FORCE_PTX_JIT");
    unsetenv("CUDA_FORCE_JIT");
    unsetenv("CUDA_DISABLE_PTX_JIT");
    unsetenv("CUDA_DISABLE_JIT");
    /* A cache hit would hide a missing compiler. */
    setenv("CUDA_CACHE_DISABLE", "1", 1);
    /* Joining MPS can evict the users' server, and nobody can create this folder. */
    setenv("CUDA_MPS_PIPE_DIRECTORY", "/proc/no-mps", 1);
}

/* In the order of their names, so that two probes never wait for each other. */
static void take_turns(const char *uuids)
{
    struct word names;
    TEXT_SET(names.text, "%s", uuids);
    char *second = names.text, *first = strsep(&second, ",");
    bool swap = second && strcmp(first, second) > 0;
    turn_take(swap ? second : first);
    if (second)
        turn_take(swap ? first : second);
}

/* Another probe may get to a GPU while this one waits, so the parent is asked again once the turn
 * is ours. The last question lets it store the results before the next in line looks for them. */
static void probe_gpu(const struct listed_gpu *gpus, int index, bool has_turn, int driver_cuda)
{
    bool is_free = visit_gpu(gpus, index);
    if (!is_free && cuda_lacks_jit())
        say("no-jit");
    if (gpus[index].is_lost || !ask() || !is_free)
        return;
    int turn = has_turn ? -1 : turn_take(gpus[index].uuid);
    if (ask()) {
        launch_all(gpus[index].device, driver_cuda);
        ask();
    }
    turn_end(turn);
}

int main(int argc, char **argv)
{
    struct arguments arguments;
    bool understood = read_arguments(argc, argv, &arguments);
    const char *task = arguments.task;
    bool names_gpus = understood && (!strncmp(task, "GPU-", 4) || !strncmp(task, "MIG-", 4));
    if (understood && text_skip(&task, "auto=")) {
        setenv("CUDA_VISIBLE_DEVICES", task, 1);
        task = "auto";
    }
    if (!names_gpus && (!understood || (strcmp(task, "list") != 0 && strcmp(task, "auto") != 0))) {
        fputs(usage, stderr);
        return 2;
    }
    if (arguments.parent)
        die_with(arguments.parent);
    pace_set(arguments.lock_folder, arguments.step_limit_ms, arguments.start_limit_ms);
    output_open(arguments.output, arguments.parent != 0);
    prepare_environment();

    int listing_turn = -1;
    step("start");
    if (names_gpus) {
        setenv("CUDA_VISIBLE_DEVICES", task, 1);
        take_turns(task);
    } else {
        listing_turn = turn_take(arguments.listing_lock);
    }
    static struct listed_gpu gpus[MAX_GPUS];
    int driver_cuda = cuda_start(), count = list_gpus(gpus);

    /* Stuck on one GPU of many, it must not keep later probes from the others. */
    if (count > 1)
        turn_end(listing_turn);
    if (strchr(task, ',')) {
        if (count == 2 && visit_gpu(gpus, 0) && visit_gpu(gpus, 1))
            peer_test(gpus[0].device, gpus[1].device);
    } else if (strcmp(task, "list") != 0) {
        for (int i = 0; i < count; i++)
            probe_gpu(gpus, i, names_gpus, driver_cuda);
    }
    conclude("done");
}
