/* Whether a matrix is finite and symmetric. All of these are collective, for a square matrix whose
 * two partitions are the same. */
#pragma once

#include "sparse/operator.h"

/* Fails unless it is finite. */
bool check_finite(sparse *matrix);

/* To the last bit, and finite too. */
bool is_exactly_symmetric(sparse *matrix);
bool has_symmetric_pattern(sparse *matrix);

/* Fails unless |a_ij - a_ji| <= tolerance root_i root_j, which no difference with NaN in it is. */
bool check_symmetry(sparse_operator *a, buffer *root_buffer, double tolerance);
