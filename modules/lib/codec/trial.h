/* One block of a batch, on its way through an encoder. */
#pragma once

#include "codec/interpolation.h"

typedef struct {
    double max, rms;
    int64_t nodes;
} error_size;

typedef struct {
    lattice field;
    grid nodes;
    scale by;
    lattice decoded;         /* in units of the step */
    interpolation last_step; /* if it has coarse values, it gives `decoded`, which is not stored */
    error_size error;
    bool is_all_ordinary; /* false also if that is not known */
} trial;
