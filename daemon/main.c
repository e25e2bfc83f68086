/* cuprobed: runs probes and keeps what they find. */
#include "core/util/hash.h"
#include "daemon/listener.h"
#include "daemon/log.h"
#include "daemon/loop.h"
#include "daemon/once.h"
#include "daemon/p2p.h"
#include "daemon/service.h"
#include "daemon/stamp.h"
#include "daemon/systemd.h"
#include "host/address.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static const char usage[] =
    "usage: cuprobed [--socket PATH] [--state-dir PATH] [OPTION...]\n"
    "       cuprobed --once [--retry | --refresh | --p2p] [OPTION...]\n"
    "\n"
    "Probes this machine's GPUs and answers for them on a Unix socket, in the foreground.\n"
    "\n"
    "  --socket PATH            where to listen (" DEFAULT_SOCKET ")\n"
    "  --state-dir PATH         where to keep the facts across restarts\n"
    "  --max-age SECONDS        list the GPUs again when asked after this long, or never\n"
    "                           ($CUPROBE_MAX_AGE, or 600)\n"
    "  --probe-timeout SECONDS  for each step of a probe; starting CUDA gets more (30)\n"
    "  --once                   probe for this user unless the stored facts hold, print\n"
    "                           them and exit\n"
    "  --retry                  with --once, try what failed again now\n"
    "  --refresh                with --once, probe in any case\n"
    "  --p2p                    with --once, test each pair of GPUs instead\n"
    "  --help, --version\n";

enum {
    EXIT_USAGE = 2
};

struct arguments {
    const char *socket;
    const char *state_dir;
    struct terms terms;
    bool once;
    bool refresh;
    bool p2p;
};

static void exit_with_usage(const char *complaint, const char *word)
{
    log_line("%s '%s'; see cuprobed --help", complaint, text_cleaned(word).text);
    exit(EXIT_USAGE);
}

static struct arguments read_arguments(int argc, char **argv)
{
    static const struct option options[] = {
        {"socket", required_argument, NULL, 's'},
        {"state-dir", required_argument, NULL, 'd'},
        {"probe-timeout", required_argument, NULL, 't'},
        {"max-age", required_argument, NULL, 'a'},
        {"retry", no_argument, NULL, 'i'},
        {"once", no_argument, NULL, 'o'},
        {"refresh", no_argument, NULL, 'r'},
        {"p2p", no_argument, NULL, 'p'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };
    struct arguments arguments = {.terms.timeout_ms = DEFAULT_PROBE_TIMEOUT_MS};
    const char *max_age = NULL;
    struct error error;

    for (int option; (option = getopt_long_only(argc, argv, ":", options, NULL)) != -1;) {
        if (option == 's')
            arguments.socket = optarg;
        else if (option == 'd')
            arguments.state_dir = optarg;
        else if (option == 't')
            arguments.terms.timeout_ms = text_to_milliseconds(optarg);
        else if (option == 'a')
            max_age = optarg;
        else if (option == 'i')
            arguments.terms.insists = true;
        else if (option == 'o')
            arguments.once = true;
        else if (option == 'r')
            arguments.refresh = true;
        else if (option == 'p')
            arguments.p2p = true;
        else if (option == 'h' || option == 'V')
            exit(fputs(option == 'h' ? usage : "cuprobed " CUPROBE_VERSION "\n", stdout) < 0);
        else
            exit_with_usage(option == ':' ? "no value after" : "unknown option", argv[optind - 1]);
        if (arguments.terms.timeout_ms == 0)
            exit_with_usage("--probe-timeout takes seconds, not", optarg);
    }
    if (optind < argc)
        exit_with_usage("unexpected argument", argv[optind]);
    if (!terms_read_max_age(max_age, &arguments.terms.max_age_ms, &error)) {
        log_line("%s", error.message);
        exit(EXIT_USAGE);
    }
    if ((arguments.terms.insists || arguments.refresh || arguments.p2p) && !arguments.once)
        exit_with_usage("--retry, --refresh and --p2p go with", "--once");
    if (arguments.once && (arguments.socket || arguments.state_dir))
        exit_with_usage("--once takes no", arguments.socket ? "--socket" : "--state-dir");
    return arguments;
}

/* An inherited pipe or lock would keep a `$(...)` or a `flock` waiting for us and our probes. */
static void close_inherited_from(int first)
{
    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors)
        return;
    for (struct dirent *entry; (entry = readdir(descriptors));) {
        const char *name = entry->d_name;
        int fd = text_take_number(&name);
        if (fd >= first && fd != dirfd(descriptors))
            close(fd);
    }
    closedir(descriptors);
}

static void reset_inheritance(int passed_sockets)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    umask(077);

    /* Whatever is opened later must not land on a standard descriptor. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    close_inherited_from(SYSTEMD_SOCKET_FD + passed_sockets);
}

static void allow_all_descriptors(void)
{
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
        descriptors.rlim_cur = descriptors.rlim_max;
        setrlimit(RLIMIT_NOFILE, &descriptors);
    }
}

/* Takes the store's lock for good. Without a usable folder the facts stay in memory only. */
static bool open_store(const char *state_dir, const char *socket, struct store *store)
{
    struct fingerprint machine = fingerprint_here();
    TEXT_SET(store->key.text, "daemon-%016" PRIx64, hash_text(HASH_START, socket));
    for (int place = 0; place < (state_dir ? 1 : STORE_PLACES); place++) {
        store->folder = state_dir ? store_open_folder(state_dir, machine.boot)
                                  : store_open_place(place, machine.boot, true);
        int lock, tries = 0;
        while ((lock = store_lock(store, false)) < 0 && errno == EWOULDBLOCK &&
               wait_out_predecessor(&tries))
            continue;
        if (lock >= 0)
            return true;
        if (errno == EWOULDBLOCK) {
            log_line("another cuprobed is serving %s", text_cleaned(socket).text);
            return false;
        }
        close(store->folder);
    }
    store->folder = -1;
    log_line("the facts will not outlast this process: no folder that only this user can write to");
    return true;
}

static bool serve(const struct arguments *arguments, struct probe_setup setup, int passed_sockets)
{
    const char *socket = arguments->socket ? arguments->socket : DEFAULT_SOCKET;
    struct listener listener;

    /* A listening daemon speaks for the whole machine. */
    unsetenv("CUDA_VISIBLE_DEVICES");
    unsetenv("CUDA_DEVICE_ORDER");
    allow_all_descriptors();

    if (!open_store(arguments->state_dir, socket, &setup.store))
        return false;
    loop_hold_signals();
    if (!(passed_sockets ? listener_adopt(&listener, passed_sockets)
                         : listener_bind(&listener, socket)))
        return false;
    bool served = service_run(setup, arguments->terms, listener.fd);
    listener_close(&listener);
    return served;
}

int main(int argc, char **argv)
{
    struct arguments arguments = read_arguments(argc, argv);
    int passed_sockets = arguments.once ? 0 : systemd_passed_sockets();
    reset_inheritance(passed_sockets);

    struct probe_setup setup = {.program = install_probe(),
                                .timeout_ms = arguments.terms.timeout_ms};
    bool succeeded = arguments.p2p    ? p2p_run(setup)
                     : arguments.once ? once_run(setup, arguments.terms, arguments.refresh)
                                      : serve(&arguments, setup, passed_sockets);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
