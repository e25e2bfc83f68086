/* Prints how many MiB of one GPU's memory are in use, or fails if NVML cannot tell. */
#include <dlfcn.h>
#include <stdio.h>

struct memory {
    unsigned long long total, free, used;
};

int main(int argc, char **argv)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    if (argc != 2 || !library)
        return 1;

    int (*init)(void) = dlsym(library, "nvmlInit_v2");
    int (*find)(const char *, void **) = dlsym(library, "nvmlDeviceGetHandleByUUID");
    int (*measure)(void *, struct memory *) = dlsym(library, "nvmlDeviceGetMemoryInfo");
    struct memory memory;
    void *gpu;

    if (!init || !find || !measure || init() || find(argv[1], &gpu) || measure(gpu, &memory))
        return 1;
    printf("%llu\n", memory.used >> 20);
    return 0;
}
