/* The factors of a scaled matrix, as a tree of blocks of a few pivots each. A block has so many
 * columns of L and of Uᵀ, each with its pivots' rows first, and one rank holds it. All else is
 * whole on every rank. */
#pragma once

#include "direct/assembly_tree.h"
#include "direct/factor_store.h"

/* L goes with the rows, and U with the columns. Of a symmetric matrix only the first are kept. */
typedef enum { ROWS, COLUMNS } factor_side;

typedef struct {
    int32_t parent; /* the count of blocks, for a root */
    int32_t pivots, order, owner;
    int64_t first_pivot, first_place;
    int64_t stride, upper; /* between columns; from L to Uᵀ */
    store_place place;
} factor_block;

typedef struct {
    int32_t n;
    bool is_symmetric;
    list blocks;      /* in postorder */
    buffer pivots[2]; /* int32_t [n]: the matrix's row, and its column, of each */
    buffer places[2]; /* int32_t: of a block's other rows, and columns, among its parent's */
    buffer scales[2]; /* double [n] */
    factor_store store;
} block_factors;

static inline int side_kept(const block_factors *of, factor_side side)
{
    return of->is_symmetric ? ROWS : (int)side;
}

/* A block as its front leaves it. It names the fully summed rows and then the columns that were
 * left, its pivots first. */
typedef struct {
    factor_block block;
    int32_t node, first, summed, negatives; /* `first` counts the front's earlier pivots */
    int64_t first_name;
    double log_size; /* of its pivots' product */
} fresh_block;

/* Collective. Joins all ranks' blocks into a tree, and finds the scaled matrix's determinant. */
void link_blocks(const assembly_tree *tree, list *own_blocks, const list *own_names,
                 block_factors *made, double *log_determinant, int *sign);

void block_factors_free(block_factors *of);
