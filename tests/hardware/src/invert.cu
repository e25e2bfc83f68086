// The kernel of every program and image. The simulated driver takes all kernels to do just this.
extern "C" __global__ void invert(unsigned *out, unsigned value)
{
    *out = ~value;
}
