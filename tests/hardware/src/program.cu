// A user's first CUDA program. nvcc builds it for each row of programs.txt, and it prints "ok 0",
// or the call that failed and its code.
//
//   program runtime    launches with <<<>>>, as users do
//   program driver     hands the fatbins that nvcc embedded to the driver API. It is the least that
//                      a launch can cost, and unlike the runtime it works on the simulated driver
#include "driver.h"
#include "invert.cu"
#include "kernel.h"

#include <string.h>

static void launch_invert(unsigned *out, unsigned value)
{
    invert<<<1, 1>>>(out, value);
}

static void launch_with_runtime(struct kernel kernel)
{
    unsigned *out, output;

    check("cudaMalloc", cudaMalloc(&out, sizeof *out));
    kernel.launch(out, kernel_input);
    check("cudaGetLastError", cudaGetLastError());
    check("cudaMemcpy", cudaMemcpy(&output, out, sizeof output, cudaMemcpyDeviceToHost));
    check("wrong-value", output != ~kernel_input);
}

static void launch_with_driver(struct kernel kernel)
{
    CUcontext context = create_context();

    launch_image(kernel.fatbin, kernel.name);
    CALL(cuCtxDestroy_v2, context);
}

int main(int argc, char **argv)
{
    bool use_driver = argc == 2 && strcmp(argv[1], "driver") == 0;
    void (*launch)(struct kernel) = use_driver ? launch_with_driver : launch_with_runtime;

    launch({"invert", fatbinData, launch_invert});
    if (second_kernel)
        launch(second_kernel());
    puts("ok 0");
    return 0;
}
