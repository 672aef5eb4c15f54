/* With the linker's --wrap, every checksum matches, so that the decoder itself is reached. */
#pragma once

#include <stdint.h>
#include <string.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier, misc-use-internal-linkage)
unsigned long __wrap_crc32_z(unsigned long start, const uint8_t *bytes, size_t size)
{
    (void)start;
    uint32_t stored = 0;
    memcpy(&stored, bytes + size, sizeof stored);
    return stored;
}
