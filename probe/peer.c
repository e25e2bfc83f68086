#include "probe/peer.h"

#include "core/machine/transcript.h"
#include "probe/driver.h"
#include "probe/launch.h"
#include "probe/output.h"
#include "probe/pace.h"

#include <string.h>

static unsigned expected[1024 * 1024], found[COUNT(expected)];

struct side {
    CUcontext context;
    CUdeviceptr memory;
};

/* Each upload is a pattern that no memory held before. */
static void upload(const struct side *side)
{
    static unsigned next = 1;
    for (size_t i = 0; i < COUNT(expected); i++)
        expected[i] = next++;
    MUST(cuCtxSetCurrent, side->context);
    MUST(cuMemcpyHtoD_v2, side->memory, expected, sizeof expected);
    MUST(cuCtxSynchronize, );
}

static void compare(const struct side *side, const char *what)
{
    MUST(cuCtxSetCurrent, side->context);
    MUST(cuCtxSynchronize, );
    MUST(cuMemcpyDtoH_v2, found, side->memory, sizeof found);
    if (memcmp(found, expected, sizeof found) != 0)
        conclude("wrong %s", what);
}

/* NCCL's kernels store straight into the other GPU, which takes another path than a copy. */
static void store(const struct side *from, const struct side *to)
{
    MUST(cuCtxSetCurrent, from->context);
    launch_any(to->memory, expected[0]);
    expected[0] = ~expected[0];
    compare(to, "store");
}

/* The GPU has to be right by itself, or its fault would be laid on the link. */
static struct side open_side(CUdevice device)
{
    struct side side;
    MUST(cuCtxCreate_v2, &side.context, 0, device);
    MUST(cuMemAlloc_v2, &side.memory, sizeof expected);
    upload(&side);
    store(&side, &side);
    return side;
}

static void send(const struct side *from, const struct side *to)
{
    upload(from);
    MUST(cuMemcpyPeer, to->memory, to->context, from->memory, from->context, sizeof expected);
    MUST(cuCtxSynchronize, );
    compare(to, "copy");
    store(from, to);
}

void peer_test(CUdevice a, CUdevice b)
{
    int forward, backward;
    cuda_require_peer_calls();
    MUST(cuDeviceCanAccessPeer, &forward, a, b);
    MUST(cuDeviceCanAccessPeer, &backward, b, a);
    if (!forward || !backward) {
        say("peers unsupported");
        return;
    }

    step("cuCtxCreate_v2");
    struct side sides[2];
    sides[0] = open_side(a);
    sides[1] = open_side(b);

    /* Without this a copy goes through the host, and proves nothing. */
    step(PEER_STEP);
    for (int i = 0; i < 2; i++) {
        MUST(cuCtxSetCurrent, sides[i].context);
        MUST(cuCtxEnablePeerAccess, sides[!i].context, 0);
    }
    for (int i = 0; i < 2; i++)
        send(&sides[i], &sides[!i]);
    say("peers ok");

    step(LAST_STEP);
    for (int i = 0; i < 2; i++)
        cuda.cuCtxDestroy_v2(sides[i].context);
}
