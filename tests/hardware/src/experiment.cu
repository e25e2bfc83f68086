// Puts one question to the driver API, about the first visible GPU. It holds no device code.
//
// usage: experiment QUESTION [IMAGE]
#include "driver.h"

#include <string.h>
#include <unistd.h>

alignas(8) static char image[1 << 20];

static void read_image(const char *path)
{
    FILE *file = fopen(path, "rb");

    // PTX has to end in a zero byte.
    check("read", !file || fread(image, 1, sizeof image - 1, file) == 0 || !feof(file));
    fclose(file);
}

static void launch()
{
    CUcontext context = create_context();

    launch_image(image, "invert");
    CALL(cuCtxDestroy_v2, context);
    puts("ok 0");
}

// Which arch's code is loaded when the caller asks for PTX in place of an inexact cubin?
static void prefer_ptx()
{
    CUjit_option option = CU_JIT_FALLBACK_STRATEGY;
    void *value = (void *)CU_PREFER_PTX;
    CUmodule module;
    CUfunction function;
    int arch;

    create_context();
    CALL(cuModuleLoadDataEx, &module, image, 1, &option, &value);
    CALL(cuModuleGetFunction, &function, module, "invert");
    CALL(cuFuncGetAttribute, &arch, CU_FUNC_ATTRIBUTE_PTX_VERSION, function);
    printf("arch %d\n", arch);
}

// Not every number is a version, so a refusal does not end the search.
static void newest_ptx()
{
    CUmodule module;
    int version = 150;

    create_context();
    for (; version >= 40; version--) {
        snprintf(image, sizeof image,
                 ".version %d.%d\n.target sm_50\n.address_size 64\n"
                 ".visible .entry nothing()\n{\nret;\n}\n",
                 version / 10, version % 10);
        if (TRY(cuModuleLoadData, &module, image) == CUDA_SUCCESS)
            break;
    }
    printf("version %d\n", version >= 40 ? version : 0);
}

static void print_used_memory()
{
    size_t unused, total;

    CALL(cuMemGetInfo_v2, &unused, &total);
    printf("MiB %zu\n", (total - unused) >> 20);
}

static void context_size()
{
    create_context();
    print_used_memory();
}

static void stackless_context_size()
{
    create_context();
    CALL(cuCtxSetLimit, CU_LIMIT_STACK_SIZE, 0);
    print_used_memory();
}

static void address_space()
{
    unsigned long pages;

    create_context();
    FILE *file = fopen("/proc/self/statm", "r");
    check("read", !file || fscanf(file, "%lu", &pages) != 1);
    printf("MiB %lu\n", pages * sysconf(_SC_PAGESIZE) >> 20);
}

static void compare_uuids()
{
    CUuuid old_uuid, new_uuid;
    CUdevice device = first_device();

    CALL(cuDeviceGetUuid, &old_uuid, device);
    CALL(cuDeviceGetUuid_v2, &new_uuid, device);
    printf("differ %d\n", memcmp(&old_uuid, &new_uuid, sizeof old_uuid) != 0);
}

// Stays a client of the driver, with no context, until a signal ends it.
static void linger()
{
    first_device();
    pause();
}

static const struct {
    const char *name;
    void (*ask)();
} questions[] = {
    {"launch", launch},
    {"prefer-ptx", prefer_ptx},
    {"newest-ptx", newest_ptx},
    {"context-size", context_size},
    {"stackless-context-size", stackless_context_size},
    {"address-space", address_space},
    {"compare-uuids", compare_uuids},
    {"linger", linger},
};

int main(int argc, char **argv)
{
    if (argc == 3)
        read_image(argv[2]);
    for (const auto &question : questions) {
        if (argc >= 2 && strcmp(argv[1], question.name) == 0) {
            question.ask();
            return 0;
        }
    }
    fputs("usage: experiment QUESTION [IMAGE]\n", stderr);
    return 2;
}
