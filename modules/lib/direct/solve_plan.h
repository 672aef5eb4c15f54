/* The order in which a rank goes through its blocks in a triangular solve, with the tables for
 * that. Each block has a vector as long as its order, to which its children's are added. */
#pragma once

#include "direct/factor_blocks.h"

enum { COLUMNS_AT_ONCE = 8, SOLVE_TILE_ROWS = 512 };

typedef struct {
    const double *factors[2]; /* L and Uᵀ */
    int64_t stride, pivots, order, first_pivot, first_place;
    int64_t vector; /* where its own starts */
    range children;
    int64_t is_split; /* the rows below its pivots have tiles of their own */
} block_view;

/* Some rows or some columns of a split block. */
typedef struct {
    int32_t block, first;
} block_tile;

/* Work that needs only earlier stages. A run is a series of blocks for one tile. */
typedef struct {
    range runs, row_tiles, column_tiles;
    range links; /* that end the stage's level */
    int64_t chunk;
    range words; /* of that chunk, to be brought to the device first */
} solve_stage;

/* A block whose parent is another rank's, or the other way round. */
typedef struct {
    range rest; /* of the vectors */
    int rank;
    bool is_own;
} remote_link;

typedef struct {
    list stages, links;
    buffer views, children, sequence, run_starts, row_tiles, column_tiles;
    buffer staging; /* for factors that have been spilled */
    int64_t vector_length;
} solve_plan;

/* The rows below the pivots of such a block are worth tiles of their own. */
static inline bool is_large_block(int64_t pivots, int64_t order)
{
    return pivots * (order - pivots) > 1 << 15;
}

/* Collective. */
bool plan_solves(block_factors *factors, solve_plan *made);

void solve_plan_free(solve_plan *of);
