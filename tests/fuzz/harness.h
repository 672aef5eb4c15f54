/* What the libFuzzer targets share: each gets its input as a file in memory. */
#pragma once

#include "data/value.h"
#include "ranks/placement.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void try_input(const char *path, const uint8_t *bytes, size_t size);

// NOLINTBEGIN(misc-definitions-in-headers, misc-use-internal-linkage)
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static int file;
    if (!file) {
        comm_start();
        device_select(DEVICE_CPU);
        memory_set_node(64 << 20, 1);
        file = memfd_create("input", 0);
    }
    if (ftruncate(file, 0) != 0 || pwrite(file, bytes, size, 0) != (ssize_t)size) abort();
    try_input(phrase_of("/proc/self/fd/%d", file).text, bytes, size);
    const failure outcome = take_failure();
    if (memory_held() || (outcome.code != JOB_FINISHED && !*outcome.message)) abort();
    return 0;
}
// NOLINTEND(misc-definitions-in-headers, misc-use-internal-linkage)
