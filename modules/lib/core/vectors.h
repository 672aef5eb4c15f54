/* Several vectors of one length, on the device. */
#pragma once

#include "core/arithmetic.h"

/* Element i of vector j is first[j * stride + i]. */
typedef struct {
    double *first;
    int64_t count, stride;
} vector_block;

static inline vector_block one_vector(const double *x) { return (vector_block){(double *)x, 1, 0}; }
static inline double *vector_at(vector_block of, int64_t j) { return of.first + j * of.stride; }

/* A distance between arrays of `count` doubles, whole cache lines long, that keeps their equal
 * indices out of each other's cache sets. */
static inline int64_t staggered(int64_t count) { return round_up(count, 512) + 40; }
