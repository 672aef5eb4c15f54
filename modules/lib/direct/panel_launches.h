/* The launches of one panel's elimination. All blocks are stored by columns. */
#pragma once

#include "direct/front.h"

/* Copies a block to `scratch`, whose sizes are its own, and eliminates it there in one tile. It
 * keeps the pivots' columns of L, and of U the triangle. */
void factor_copy(const double *from, int64_t from_stride, dense_block scratch, pivot_note *notes,
                 double *lower, double *upper, int64_t stride);

/* X = B T⁻ᵀ, for a lower triangle T. X may be B. Both are read and written in whole strips. */
typedef struct {
    const double *b, *t;
    double *x;
    int64_t b_stride, t_stride, x_stride;
    int64_t rows, columns;
} triangular_system;

/* Unless it is NULL, `excess` becomes 1 if an element of X is above LARGEST_MULTIPLIER. */
void solve_strips(triangular_system system, int32_t *excess);

/* Moves a panel's failed columns as the notes say. */
void move_failures(double *panel_first, int64_t stride, int64_t candidates, int64_t failures,
                   const pivot_note *notes);

/* Swaps the rows of some columns as the notes say, unless those are NULL, and copies their first
 * `pivots` rows, transposed. */
void take_pivot_rows(double *first, int64_t stride, int64_t columns, int64_t pivots,
                     const pivot_note *notes, double *to, int64_t to_stride);

void copy_block(const double *from, int64_t from_stride, int64_t rows, int64_t columns, double *to,
                int64_t to_stride);
