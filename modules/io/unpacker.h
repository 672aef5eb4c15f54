/* Compressed bytes, which can be read only from their start. */
#pragma once

#include "core/arithmetic.h"

typedef struct unpacker {
    /* Gives 0 at the end, where any checksum has been tested, and after a failure. */
    int64_t (*read)(struct unpacker *self, void *to, int64_t most);
    void (*close)(struct unpacker *self);
    int64_t size; /* unpacked; UNKNOWN_SIZE if only the end will tell */
} unpacker;

enum { UNKNOWN_SIZE = -1 };

/* Each gives NULL after a failure. */
unpacker *gzip_unpacker(const char *path);
unpacker *zlib_unpacker(int descriptor, range packed);
