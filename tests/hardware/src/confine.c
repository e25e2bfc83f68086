/* Runs a command under one of the restrictions that a systemd unit can impose, without root.
 *
 * usage: confine RESTRICTION COMMAND...
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A system call fails with `error` when (argument & mask) == value, or when it is not. */
struct refusal {
    unsigned call, argument, mask, value, error;
    bool unless;
};

static bool refuse(struct refusal refusal)
{
    unsigned argument = offsetof(struct seccomp_data, args) + 8 * refusal.argument;
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, refusal.call, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, argument),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, refusal.mask),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, refusal.value, refusal.unless, !refusal.unless),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | refusal.error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};

    return prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) == 0 &&
           prctl(PR_SET_SECCOMP, (unsigned long)SECCOMP_MODE_FILTER, &filter) == 0;
}

static bool refuse_protection(unsigned call, unsigned bits)
{
    return refuse((struct refusal){call, 2, bits, bits, EPERM, false});
}

static bool impose(const char *restriction)
{
    if (strcmp(restriction, "no-write-execute") == 0)
        return refuse_protection(SYS_mmap, PROT_WRITE | PROT_EXEC) &&
               refuse_protection(SYS_mprotect, PROT_EXEC);
    if (strcmp(restriction, "no-unix-sockets") == 0)
        return refuse((struct refusal){SYS_socket, 0, ~0U, AF_UNIX, EAFNOSUPPORT, false});
    if (strcmp(restriction, "only-unix-sockets") == 0)
        return refuse((struct refusal){SYS_socket, 0, ~0U, AF_UNIX, EAFNOSUPPORT, true});
    if (strcmp(restriction, "2-gib-of-addresses") == 0)
        return setrlimit(RLIMIT_AS, &(struct rlimit){2UL << 30, 2UL << 30}) == 0;
    errno = EINVAL;
    return false;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: confine RESTRICTION COMMAND...\n", stderr);
        return 2;
    }
    if (impose(argv[1]))
        execv(argv[2], argv + 2);
    printf("confine %d\n", errno);
    return 1;
}
