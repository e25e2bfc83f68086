/* A program that is hard on libcuprobe, and fails if the library leaves a trace in it.
 * usage: library_host default|ignore|reap|interrupt, for what it does about signals. */
#include <cuprobe.h>
#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPECT(condition) expect(condition, #condition)

enum {
    THREADS = 16,
    FORKS = 4,
    CHECKS = 20,
    SMALL_STACK = 256 * 1024,
};

static void expect(bool holds, const char *condition)
{
    if (holds)
        return;
    fprintf(stderr, "library_host: not so: %s\n", condition);
    _exit(EXIT_FAILURE);
}

static int count_entries(const char *path)
{
    DIR *folder = opendir(path);
    int count = 0;
    EXPECT(folder != NULL);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static void *check_repeatedly(void *options)
{
    for (int i = 0; i < CHECKS; i++) {
        cuprobe_report *report = cuprobe_check(i % 2 ? "sm_70" : "sm_80", options);
        EXPECT(cuprobe_verdict(report) == (i % 2 ? CUPROBE_RUNS : CUPROBE_FAILS));
        EXPECT(cuprobe_age_seconds(report) >= 0);
        cuprobe_free(report);
    }
    return NULL;
}

static void reap_everything(int signal)
{
    int saved = errno;
    while (signal == SIGCHLD && waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    errno = saved;
}

static void set_up_signals(const char *mode)
{
    struct sigaction handle = {.sa_handler = reap_everything};
    if (strcmp(mode, "ignore") == 0)
        signal(SIGCHLD, SIG_IGN);
    if (strcmp(mode, "reap") == 0)
        sigaction(SIGCHLD, &handle, NULL);
    if (strcmp(mode, "interrupt") == 0) {
        sigaction(SIGALRM, &handle, NULL);
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    }
}

/* Each child writes a byte when its checks were right, since its status may be lost. */
static void check_in_children(void)
{
    int results[2], passed = 0;
    pid_t children[FORKS];
    EXPECT(pipe(results) == 0);
    for (int i = 0; i < FORKS; i++) {
        children[i] = fork();
        if (children[i] == 0) {
            check_repeatedly(NULL);
            _exit(write(results[1], "", 1) != 1);
        }
    }
    close(results[1]);
    for (ssize_t length; (length = read(results[0], &(char){0}, 1)) != 0;)
        passed += length == 1;
    close(results[0]);
    for (int i = 0; i < FORKS; i++)
        while (waitpid(children[i], NULL, 0) < 0 && errno == EINTR)
            continue;
    EXPECT(passed == FORKS);
}

int main(int argc, char **argv)
{
    struct sigaction before, after, on_pipe;
    pthread_t threads[THREADS];
    pthread_attr_t small_stack;
    cuprobe_options *shared = cuprobe_options_new();

    EXPECT(argc == 2);
    set_up_signals(argv[1]);
    setenv("LD_LIBRARY_PATH", "/too/late/for/the/loader", 1);
    sigaction(SIGCHLD, NULL, &before);
    int descriptors = count_entries("/proc/self/fd");

    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, SMALL_STACK);
    for (int i = 0; i < THREADS; i++)
        EXPECT(pthread_create(&threads[i], &small_stack, check_repeatedly, shared) == 0);
#ifndef __SANITIZE_ADDRESS__ /* whose malloc, unlike glibc's, can be left locked by a fork */
    usleep(100 * 1000);      /* so that the forks come while the threads wait for the round */
    check_in_children();
#endif
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    check_in_children();
    cuprobe_options_free(shared);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);

    sigaction(SIGCHLD, NULL, &after);
    sigaction(SIGPIPE, NULL, &on_pipe);
    EXPECT(after.sa_handler == before.sa_handler && on_pipe.sa_handler == SIG_DFL);
    EXPECT(count_entries("/proc/self/fd") == descriptors);
    EXPECT(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    return EXIT_SUCCESS;
}
