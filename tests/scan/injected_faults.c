/* Preloaded, it fails one call: allocation number $FAIL_ALLOCATION, or file operation number
 * $FAIL_FILE_OPERATION. It names that call on standard error, so a test knows when none is left. */
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static atomic_long allocations_left, file_operations_left;

static long number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : 0;
}

__attribute__((constructor)) static void start_counting(void)
{
    allocations_left = number_in("FAIL_ALLOCATION");
    file_operations_left = number_in("FAIL_FILE_OPERATION");
}

static bool fails_now(atomic_long *calls_left, const char *announcement, int error)
{
    if (atomic_fetch_sub(calls_left, 1) != 1)
        return false;
    if (write(STDERR_FILENO, announcement, strlen(announcement)) < 0)
        abort();
    errno = error;
    return true;
}

/* Every function below takes at most five integers or pointers and returns one, all in registers.
 * So one signature serves, under an assembler name that keeps clear of libc's declarations. */
typedef long any_function(long, long, long, long, long);

#define INTERPOSE(name, calls_left, error, failure)                                                \
    any_function failing_##name __asm__(#name);                                                    \
    long failing_##name(long a, long b, long c, long d, long e)                                    \
    {                                                                                              \
        static any_function *real;                                                                 \
        if (fails_now(&(calls_left), "injected: " #name "\n", error))                              \
            return failure;                                                                        \
        if (!real)                                                                                 \
            real = (any_function *)dlsym(RTLD_NEXT, #name);                                        \
        return real(a, b, c, d, e);                                                                \
    }

#define ALLOCATION(name)        INTERPOSE(name, allocations_left, ENOMEM, 0)
#define FILE_NUMBER_CALL(name)  INTERPOSE(name, file_operations_left, EIO, -1)
#define FILE_POINTER_CALL(name) INTERPOSE(name, file_operations_left, EIO, 0)

ALLOCATION(malloc)
ALLOCATION(calloc)
ALLOCATION(realloc)

FILE_NUMBER_CALL(open)
FILE_NUMBER_CALL(open64)
FILE_NUMBER_CALL(openat)
FILE_NUMBER_CALL(openat64)
FILE_NUMBER_CALL(stat)
FILE_NUMBER_CALL(stat64)
FILE_NUMBER_CALL(lstat)
FILE_NUMBER_CALL(lstat64)
FILE_NUMBER_CALL(fstat)
FILE_NUMBER_CALL(fstat64)
FILE_NUMBER_CALL(fstatat)
FILE_NUMBER_CALL(fstatat64)
FILE_NUMBER_CALL(statx)
FILE_NUMBER_CALL(read)
FILE_NUMBER_CALL(pread)
FILE_NUMBER_CALL(pread64)
FILE_NUMBER_CALL(readlink)
FILE_NUMBER_CALL(readlinkat)
FILE_NUMBER_CALL(access)
FILE_NUMBER_CALL(faccessat)
FILE_NUMBER_CALL(scandir)
FILE_NUMBER_CALL(scandir64)

FILE_POINTER_CALL(fopen)
FILE_POINTER_CALL(fopen64)
FILE_POINTER_CALL(opendir)
FILE_POINTER_CALL(fdopendir)
FILE_POINTER_CALL(readdir)
FILE_POINTER_CALL(readdir64)
FILE_POINTER_CALL(realpath)

/* What _FORTIFY_SOURCE turns some of them into. */
FILE_NUMBER_CALL(__open_2)
FILE_NUMBER_CALL(__open64_2)
FILE_NUMBER_CALL(__openat_2)
FILE_NUMBER_CALL(__openat64_2)
FILE_NUMBER_CALL(__read_chk)
FILE_NUMBER_CALL(__pread_chk)
FILE_NUMBER_CALL(__pread64_chk)
FILE_NUMBER_CALL(__readlink_chk)
FILE_NUMBER_CALL(__readlinkat_chk)
FILE_POINTER_CALL(__realpath_chk)
