/* One rank's products of a sparse matrix with dense rows, all on the device. The matrix's indices
 * number the rows of `right`, which like all others have `width` elements. */
#pragma once

#include "data/sparse.h"

/* result = a right */
void multiply_rows(sparse_view a, const double *right, int64_t width, double *result);

/* For each entry (i, j), row i of `left` times row j of `right`. */
void multiply_at_entries(sparse_view pattern, int64_t entries, const double *left,
                         const double *right, int64_t width, double *result);
