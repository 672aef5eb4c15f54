/* This rank's part of a vector of bytes that is too large to hold: it grows in a file without a
 * name, and is then the vector's source. */
#pragma once

#include "data/dense.h"

typedef struct {
    box_source interface;
    int descriptor;
    range held; /* its owner says where in the vector that starts */
} scratch_vector;

/* Its interface closes it. NULL after a failure. */
scratch_vector *open_scratch_vector(const char *folder);
void scratch_append(scratch_vector *to, const void *bytes, int64_t count);
