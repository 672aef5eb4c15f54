/* The matrices of the cycle, in float32. That changes the preconditioner a little, but leaves it
 * linear and symmetric. A level's own matrix is stored without its diagonal, which is 1. */
#pragma once

#include "multigrid/lanes.h"
#include "multigrid/node_matrix.h"
#include "sparse/tiled_matrix.h"

/* Where the nodes allow it, a row is three rows and a step is one of their 3 x 3 blocks; the steps
 * of LOCKSTEP_LANES such rows are interleaved. Else a step is an entry of each row of a slice.
 * Either way, rows that go together are padded to the longest. */
enum { BLOCK_SIDE = 3 };

typedef struct {
    int64_t side;        /* 1 or BLOCK_SIDE */
    int64_t rows;        /* of single numbers */
    int64_t node_width;  /* a node's elements in the vector that is multiplied */
    int64_t first_ghost; /* in that vector */
    buffer starts;  /* int64_t [slices + 1] or [rows / 3 + 1], in steps; empty if it has none */
    buffer indices; /* int32_t [steps][SLICE_LANES], or [steps] */
    buffer values;  /* float [steps][SLICE_LANES], or [steps][BLOCK_SIDE][BLOCK_SIDE] */
    bands bands;    /* the finest level's, as the solver chose them */
    halo ghosts;
} cycle_matrix;

/* Not collective. Each takes a localized matrix, and leaves it its halo. The vector that is
 * multiplied has `margin` zeros on either side of its own elements, and then its ghosts. */
cycle_matrix transfer_matrix(node_matrix *from, int64_t margin);
cycle_matrix level_matrix(node_matrix *from);

/* The same, with the entries of the tiled matrix's bands in bands. */
cycle_matrix banded_level_matrix(node_matrix *from, tiled_matrix *tiled);

void cycle_matrix_free(cycle_matrix *of);

static inline int64_t cycle_margin(const cycle_matrix *of) { return round_up(of->bands.reach, 16); }

typedef struct {
    int64_t rows;
    const int64_t *starts; /* NULL if it has no steps */
    const int32_t *indices;
    const float *values;
    int64_t band_count, band_stride;
    const int32_t *band_offsets;
    const float *bands, *mirrors;
} cycle_view;

cycle_view cycle_matrix_on_device(cycle_matrix *of);

/* A row of blocks' first step, and the end of its steps, which lie LOCKSTEP_LANES apart. */
static inline int64_t first_step_of(const int64_t *starts, int64_t row)
{
    return starts[row - row % LOCKSTEP_LANES] + row % LOCKSTEP_LANES;
}
static inline int64_t end_of_steps(const int64_t *starts, int64_t row)
{
    return starts[row - row % LOCKSTEP_LANES + 1];
}
