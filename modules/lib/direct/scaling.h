/* The scales of a matrix's rows and columns: powers of 2, which round nothing. On the host. */
#pragma once

#include "direct/factor_blocks.h"
#include "direct/whole_matrix.h"

/* For Cholesky. */
void scale_by_diagonal(whole_matrix *a, block_factors *to);

/* For LU. Returns each column's matched row, from allocate(). A structurally singular matrix is a
 * failure. */
int32_t *match_and_scale(whole_matrix *a, block_factors *to);

/* By which match_and_scale() has divided the row, beyond what brings its entries to 1. */
double weight_of_row(graph pattern, int32_t row);
