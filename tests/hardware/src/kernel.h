// What a source file with device code tells the rest of its program about itself.
#pragma once

struct kernel {
    const char *name;
    const void *fatbin;                            // the one that nvcc embedded for that file
    void (*launch)(unsigned *out, unsigned value); // with <<<>>>
};

extern "C" const unsigned long long fatbinData[]; // nvcc's name for each file's own fatbin

// Null in a program that is built from one file.
extern "C" __attribute__((weak)) struct kernel second_kernel();
