/* Checks that a matrix is finite and that |a_ij - a_ji| <= 1e-12 sqrt|a_ii a_jj|. One test serves
 * both, since a difference with NaN or an infinity in it is never that small. */
#pragma once

#include "sparse/operator.h"

/* Collective, for a square matrix whose two partitions are the same. The buffer holds sqrt|a_ii|.
 */
bool check_symmetry(sparse_operator *a, buffer *root_buffer);
