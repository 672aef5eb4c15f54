/* The error that a reconstruction leaves. */
#pragma once

#include "codec/lattice.h"

typedef struct {
    double max, rms;
    int64_t nodes;
} error_size;

/* How far restore_nodes() would be from a field, over its ordinary values. */
error_size restored_error(lattice field, lattice from, grid nodes, scale by);
