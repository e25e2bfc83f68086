#include "probe/driver.h"

#include "core/machine/transcript.h"
#include "probe/clues.h"
#include "probe/output.h"
#include "probe/pace.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

#define REQUIRE(name, ...) *(void **)&cuda.name = require(#name);
#define LOOK_UP(name, ...) *(void **)&cuda.name = dlsym(library, #name);

struct cuda cuda;
static void *library;

void cuda_must(const char *call, CUresult result)
{
    if (result != 0)
        conclude("error %s %d", call, result);
}

static void say_library(void)
{
    struct link_map *map;
    char path[PATH_MAX];
    if (dlinfo(library, RTLD_DI_LINKMAP, &map) == 0)
        say("library %s", realpath(map->l_name, path) ? path : map->l_name);
}

static void *require(const char *name)
{
    void *symbol = dlsym(library, name);
    if (!symbol)
        conclude("unloadable %s", dlerror());
    return symbol;
}

int cuda_start(void)
{
    step("dlopen");
    library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        conclude("unloadable %s", dlerror());
    say_library();

    CUDA_REQUIRED_CALLS(REQUIRE)
    CUDA_OPTIONAL_CALLS(LOOK_UP)

    /* The version comes first because it explains a failing cuInit, but the stub has neither. */
    int version = 0;
    CUresult version_result = cuda.cuDriverGetVersion(&version);
    if (version_result == 0)
        say("cuda %d", version);
    int turn = turn_take_start();
    step(START_STEP);
    CUresult started = cuda.cuInit(0);
    turn_end(turn);
    if (started != 0)
        conclude_with_clues(started);
    cuda_must("cuDriverGetVersion", version_result);
    return version;
}

void cuda_require_peer_calls(void)
{
    CUDA_PEER_CALLS(REQUIRE)
}

/* Under WSL2 the driver has it in a store of its own, off the library path. */
bool cuda_lacks_jit(void)
{
    return access("/dev/dxg", F_OK) != 0 && !dlopen("libnvidia-ptxjitcompiler.so.1", RTLD_LAZY);
}
