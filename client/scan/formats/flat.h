/* A binary as one run of bytes, for this same build of cuprobe to read back. */
#pragma once

#include "client/scan/formats/binary.h"

enum {
    FLAT_ALIGNMENT = 8
};

/* Returns the size, a multiple of FLAT_ALIGNMENT. With `to` NULL it only measures. */
size_t flat_write(const struct binary *binary, char *to);

/* Points the binary, which is at the start of the bytes, into the rest. NULL if they fall short. */
const struct binary *flat_read(char *bytes, size_t size);
