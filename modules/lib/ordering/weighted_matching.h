/* The row order that puts the greatest product of magnitudes on the diagonal, and its scaling (Duff
 * and Koster, 2001). Each step depends on the last, so this runs on the host. It is not collective.
 */
#pragma once

#include "ordering/graph.h"

/* A diagonal entry counts as 2 to this power times its size. Leaving the diagonal for a little gain
 * would spoil a symmetric pattern. */
enum { DIAGONAL_BITS = 3 };

/* Row rows[j] goes with column j. With the rows and the columns scaled by 2 to their exponents, no
 * entry counts as above 1, and the matched ones as 1. Zeros are not matched. Returns false, and
 * does not fail, if no such order exists. */
bool match_by_weight(const graph *a, const double *values, int32_t *rows, double *row_exponents,
                     double *column_exponents);
