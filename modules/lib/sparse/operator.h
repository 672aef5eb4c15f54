/* Any sparse matrix, made ready to multiply vectors: its entries in other ranks' columns, and the
 * halo for those. The products here read the compressed rows as they are, so they cost no second
 * copy. For many products, see tiled_matrix.h. */
#pragma once

#include "ranks/halo.h"
#include "sparse/listed_rows.h"

typedef struct {
    sparse *source;
    int64_t most_vectors;
    list ghosts;            /* int64_t: those columns, rising */
    listed_rows ghost_rows; /* their columns count among the ghosts */
    halo halo;
} sparse_operator;

/* Collective. The source must outlive it, unchanged. */
bool sparse_operator_build(sparse_operator *made, sparse *source, int64_t most_vectors);
void sparse_operator_free(sparse_operator *of);

/* Collective, and cannot fail. y = A x, with x shared as the columns are and y as the rows. Unless
 * it is NULL, magnitudes = |A| |x|, which lie as y does. */
void sparse_multiply(sparse_operator *a, vector_block x, vector_block y, double *magnitudes);

/* After halo_begin(): waits for the ghosts, as the operand of the ghost rows. */
listed_operand sparse_ghosts(sparse_operator *a);
