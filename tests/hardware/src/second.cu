// The other file of a program that is built from two. It may have other targets than the first.
#include "kernel.h"

extern "C" __global__ void invert_again(unsigned *out, unsigned value)
{
    *out = ~value;
}

static void launch_invert_again(unsigned *out, unsigned value)
{
    invert_again<<<1, 1>>>(out, value);
}

struct kernel second_kernel()
{
    return {"invert_again", fatbinData, launch_invert_again};
}
