/* Incomplete Cholesky with no fill, (I + L) D (I + L)^T, of each diagonal block of a scaled matrix.
 * A block is a tile. Its rows are grouped in levels that depend only on earlier levels, and the
 * rows of a level are its lanes. A row's position is its place in the order of the levels. */
#pragma once

#include "ifcg/matrix.h"

/* Compressed rows, by position; columns are row numbers, and rise. */
typedef struct {
    buffer starts;  /* int64_t [rows + 1] */
    buffer columns; /* int32_t [entries] */
    buffer values;  /* double [entries] */
} triangle;

typedef struct {
    int64_t blocks;
    buffer first_level;  /* int32_t [blocks + 1] */
    buffer level_starts; /* int32_t [levels + 1], positions */
    buffer order;        /* int32_t [rows]: the row at each position */
    triangle lower, upper;
    buffer inverse_pivots; /* double [rows], by position */
} block_cholesky;

/* Not collective. With block_rows 0, there are just enough blocks to fill the device. */
void block_cholesky_build(block_cholesky *made, scaled_matrix *a, int64_t block_rows);
void block_cholesky_free(block_cholesky *of);

void block_cholesky_solve(block_cholesky *factor, const double *x, double *y, const int64_t *halt);

/* levels.c, on the host: everything but the values. Returns each row's position, as int32_t. */
buffer lay_out_factor(block_cholesky *made, sparse *source);
