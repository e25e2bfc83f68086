/* Finds the driver's libraries that the dynamic loader would, without loading them. */
#pragma once

enum {
    FILE_ID_SIZE = 64
};

/* Each is empty if there is no such file. They leave out the path and the device, which differ in
 * a container. */
struct driver_files {
    char libcuda[FILE_ID_SIZE];
    char jit[FILE_ID_SIZE]; /* the PTX compiler, which a container can lack */
};

struct driver_files libcuda_identify(const char *library_path);
