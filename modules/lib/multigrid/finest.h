/* From a solver's scaled matrix to the finest level's. */
#pragma once

#include "multigrid/node_matrix.h"
#include "sparse/scaled_matrix.h"

/* Collective. Localized, with a diagonal of 1. No node may be cut between two ranks. */
node_matrix finest_matrix(scaled_matrix *a, int64_t node_rows, int64_t most_words);

/* The near-null vectors in the scaled system: double [local columns][node rows][count], with the
 * ghosts yet to be filled. With none given, each is 1 in one row of every node. */
buffer finest_near_null(scaled_matrix *a, const node_matrix *nodes, const double *given,
                        int64_t count);
