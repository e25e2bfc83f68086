#include "daemon/child.h"

#include "host/clock.h"
#include "host/fingerprint.h"
#include "host/mark.h"
#include "host/restraints.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#define OUTPUT_FD      3
#define LOCK_FOLDER_FD 4

#define QUOTED(number)      QUOTED_TEXT(number)
#define QUOTED_TEXT(number) #number

enum {
    MAX_LINES_PER_GPU = 4 * MAX_GPUS + 64, /* enough for the listing too */
    USUAL_MOST_GPUS = 8,
};

struct child {
    uv_process_t process;
    uv_timer_t deadline;
    uv_poll_t output;
    int open_handles; /* the child is freed with the last */
    int output_fd;    /* -1 once closed */
    bool alive;
    int lock_folder;
    int timeout_ms, start_timeout_ms;

    char line[2048];
    size_t line_length;
    size_t lines_left; /* for this GPU; a probe that talks on and on is not getting anywhere */
    struct transcript transcript;

    const struct child_events *events; /* NULL once it is abandoned */
    void *owner;
};

static void on_closed(uv_handle_t *handle)
{
    struct child *child = handle->data;
    if (--child->open_handles > 0)
        return;
    facts_clear(&child->transcript.facts);
    free(child);
}

static void close_output(struct child *child)
{
    if (child->output_fd < 0)
        return;
    uv_close((uv_handle_t *)&child->output, on_closed);
    close(child->output_fd);
    child->output_fd = -1;
}

/* The process handle stays open until the probe is reaped, which a stuck one never is. */
void child_abandon(struct child *child)
{
    child->events = NULL;
    if (child->alive)
        uv_kill(-child->process.pid, SIGKILL);
    close_output(child);
    uv_close((uv_handle_t *)&child->deadline, on_closed);
}

static void let_go(uv_handle_t *handle, void *unused)
{
    (void)unused;
    if (handle->type == UV_PROCESS && !uv_is_closing(handle))
        uv_close(handle, on_closed);
}

void child_let_all_go(uv_loop_t *loop)
{
    uv_walk(loop, let_go, NULL);
}

/* Answers before killing, since even the kill can stall on a wedged driver. */
static void finish(struct child *child, enum failure_kind kind, int code, const char *detail)
{
    struct transcript *transcript = &child->transcript;
    transcript_fail(transcript, failure_make(kind, transcript->step, code, detail));
    if (failure_may_come_from_limits(&transcript->failure))
        transcript_add_clues(transcript, restraints_clues());
    child->events->on_done(child->owner, transcript);
    child_abandon(child);
}

static int step_limit_ms(const struct child *child)
{
    return strcmp(child->transcript.step, START_STEP) == 0 ? child->start_timeout_ms
                                                           : child->timeout_ms;
}

/* The driver serves one caller at a time. While other probes get through slow steps, this one may
 * only be in the queue. */
static void on_deadline(uv_timer_t *deadline)
{
    struct child *child = deadline->data;
    int64_t progress_ms = mark_get(child->lock_folder, PROGRESS_MARK);
    int64_t left_ms = progress_ms + step_limit_ms(child) - clock_now_ms();
    if (progress_ms >= 0 && left_ms > 0 && left_ms <= step_limit_ms(child) &&
        !child->transcript.ended)
        uv_timer_start(deadline, on_deadline, (uint64_t)left_ms, 0);
    else
        finish(child, FAILURE_TIMEOUT, 0, "");
}

static void answer(struct child *child)
{
    bool launches =
        child->events->on_question && child->events->on_question(child->owner, &child->transcript);
    send(child->output_fd, launches ? "y" : "n", 1, MSG_NOSIGNAL);
}

static void take_line(struct child *child)
{
    size_t visited = child->transcript.visited;
    child->lines_left -= strcmp(child->line, "step " TURN_STEP) != 0;
    if (!transcript_read_line(&child->transcript, child->line) || child->lines_left == 0) {
        close_output(child);
        return;
    }
    if (child->transcript.visited > visited)
        child->lines_left = MAX_LINES_PER_GPU;
    if (child->transcript.is_asking)
        answer(child);
    uv_timer_start(&child->deadline, on_deadline, (uint64_t)step_limit_ms(child), 0);
}

static void read_output(struct child *child)
{
    char bytes[4096];
    while (child->output_fd >= 0) {
        ssize_t length = read(child->output_fd, bytes, sizeof bytes);
        if (length < 0 && errno == EAGAIN)
            return;
        if (length <= 0)
            close_output(child);
        for (ssize_t i = 0; i < length && child->output_fd >= 0; i++) {
            child->line[child->line_length] = '\0';
            if (bytes[i] == '\n') {
                child->line_length = 0;
                take_line(child);
            } else if (child->line_length < sizeof child->line - 1) {
                child->line[child->line_length++] = bytes[i];
            }
        }
    }
}

static void on_output(uv_poll_t *output, int status, int events)
{
    (void)status, (void)events;
    read_output(output->data);
}

/* Waiting for the exit, not the last line, means that an answer finds the GPU's memory free. */
static void on_exited(uv_process_t *process, int64_t status, int signal)
{
    struct child *child = process->data;
    child->alive = false;
    if (child->events) {
        struct word early;
        TEXT_SET(early.text, "it exited early, with status %d", (int)status);
        read_output(child);
        finish(child, signal ? FAILURE_CRASH : FAILURE_OTHER, signal ? signal : (int)status,
               signal ? "" : early.text);
    }
    uv_close((uv_handle_t *)process, on_closed);
}

static int spawn(struct child *child, const struct probe_setup *setup, const char *task, int output)
{
    struct word parent, timeout, start_timeout;
    TEXT_SET(start_timeout.text, "%d", setup->start_timeout_ms);
    TEXT_SET(parent.text, "%d", getpid());
    TEXT_SET(timeout.text, "%d", setup->timeout_ms);
    bool has_folder = setup->store.folder >= 0;

    /* clang-format off */
    const char *arguments[] = {
        setup->program.text,
        "-p", parent.text,
        "-o", QUOTED(OUTPUT_FD),
        "-l", has_folder ? QUOTED(LOCK_FOLDER_FD) : "-1",
        "-n", setup->store.key.text,
        "-t", timeout.text,
        "-s", start_timeout.text,
        task, NULL,
    };
    /* clang-format on */
    uv_stdio_container_t descriptors[] = {
        [OUTPUT_FD] = {.flags = UV_INHERIT_FD, .data.fd = output},
        [LOCK_FOLDER_FD] = {.flags = UV_INHERIT_FD, .data.fd = setup->store.folder},
    };
    uv_process_options_t options = {
        .exit_cb = on_exited,
        .file = setup->program.text,
        .args = (char **)arguments,
        .flags = UV_PROCESS_DETACHED, /* a group of its own, to be killed whole */
        .stdio = descriptors,
        .stdio_count = (has_folder ? LOCK_FOLDER_FD : OUTPUT_FD) + 1,
    };

    int error = uv_spawn(setup->loop, &child->process, &options);
    child->process.data = child;
    child->open_handles++;
    child->alive = !error;
    if (error)
        uv_close((uv_handle_t *)&child->process, on_closed);
    return error;
}

static int spawn_with_socket(struct child *child, const struct probe_setup *setup, const char *task)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -errno;
    int error = uv_poll_init(setup->loop, &child->output, ends[0]);
    if (error) {
        close(ends[0]);
    } else {
        child->output.data = child;
        child->output_fd = ends[0];
        child->open_handles++;
        uv_poll_start(&child->output, UV_READABLE, on_output);
        error = spawn(child, setup, task, ends[1]);
    }
    close(ends[1]);
    return error;
}

/* Without persistence mode, the driver takes up to 8 s for each GPU of the machine, one at a time,
 * and gives no sign of getting on. Half a step's time each leaves room for that. */
int child_start_timeout_ms(int timeout_ms)
{
    int gpus = fingerprint_count_gpus();
    int64_t halves = MAX(gpus ? gpus : USUAL_MOST_GPUS, 4);
    return (int)MIN(timeout_ms * halves / 2, INT_MAX);
}

struct child *child_start(const struct probe_setup *setup, const char *task,
                          const struct child_events *events, void *owner)
{
    struct child *child = malloc(sizeof *child);
    if (!child)
        return NULL;
    *child = (struct child){
        .open_handles = 1,
        .output_fd = -1,
        .lock_folder = setup->store.folder,
        .timeout_ms = setup->timeout_ms,
        .start_timeout_ms = setup->start_timeout_ms,
        .lines_left = MAX_LINES_PER_GPU,
        .transcript.step = "start",
        .events = events,
        .owner = owner,
    };
    uv_timer_init(setup->loop, &child->deadline);
    child->deadline.data = child;

    int error = spawn_with_socket(child, setup, task);
    if (error) {
        char why[sizeof child->transcript.facts.driver.failure.detail];
        TEXT_SET(why, "%s could not be started (%s)", setup->program.text, uv_strerror(error));
        transcript_fail(&child->transcript, failure_make(FAILURE_OTHER, "", 0, why));
        transcript_add_clues(&child->transcript, failure_clue_of_errno(-error));
    }
    uv_update_time(setup->loop);
    uv_timer_start(&child->deadline, on_deadline, error ? 0 : (uint64_t)child->timeout_ms, 0);
    return child;
}
