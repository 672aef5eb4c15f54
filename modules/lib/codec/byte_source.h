/* Where a decoder finds its streams: in memory, in a file, or anywhere else. */
#pragma once

#include "core/arithmetic.h"

typedef struct {
    int64_t size;
    /* Copies a part of [0, size), or records a failure. Several threads may call it at once. */
    void (*read)(void *holder, range part, void *to);
    void *holder;
} byte_source;

/* The part, in memory from allocate(). One outside the source counts as damage. */
void *read_stream(const byte_source *from, range part);
