/* FNV-1a, for telling states apart; nothing secret or hostile depends on it. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define HASH_START UINT64_C(0xcbf29ce484222325)

static inline uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

/* NULL hashes differently from every string. */
static inline uint64_t hash_text(uint64_t hash, const char *text)
{
    return text ? hash_bytes(hash, text, strlen(text) + 1) : hash_bytes(hash, "\xff", 1);
}

static inline uint64_t hash_number(uint64_t hash, int64_t number)
{
    for (int byte = 0; byte < 8; byte++)
        hash = hash_bytes(hash, &(unsigned char){(uint64_t)number >> 8 * byte}, 1);
    return hash;
}
