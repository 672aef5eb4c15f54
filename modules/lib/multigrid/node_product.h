/* The product of two node matrices. */
#pragma once

#include "multigrid/node_matrix.h"

/* Collective. A is localized, and B has global columns and the rows of A's ghosts. The result has
 * global columns, and the rows that `readers` want, if that is given. Returns false, with no
 * failure, if all ranks together would hold more than `most_blocks`. */
bool multiply_nodes(node_matrix *a, node_matrix *b, halo *readers, int64_t most_blocks,
                    node_matrix *made);
