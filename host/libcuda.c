#include "host/libcuda.h"

#include "core/util/text.h"
#include "host/loader.h"

#include <elf.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>

static bool try_file(const char *path, void *id)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    struct stat file;
    unsigned char ident[EI_NIDENT] = {0};
    bool found = fstat(fd, &file) == 0 && read(fd, ident, sizeof ident) >= 0 &&
                 ident[EI_CLASS] != ELFCLASS32; /* drivers install one, and the loader skips it */
    close(fd);
    if (found)
        text_set(id, FILE_ID_SIZE, "%jx-%jx-%jx.%lx", (uintmax_t)file.st_ino,
                 (uintmax_t)file.st_size, (uintmax_t)file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
    return found;
}

struct driver_files libcuda_identify(const char *library_path)
{
    struct driver_files files = {"", ""};
    if (loader_search("libcuda.so.1", library_path, try_file, files.libcuda))
        loader_search("libnvidia-ptxjitcompiler.so.1", library_path, try_file, files.jit);
    return files;
}
