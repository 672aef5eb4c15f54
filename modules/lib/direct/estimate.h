#pragma once

#include "data/sparse.h"

/* For a plan: about the entries of one triangular factor, by nested dissection of the matrix's
 * grid; 0 if it has none. */
double estimate_factor_entries(const sparse *matrix);

/* About what a rank needs for such a factorization. */
double estimate_factor_bytes(const sparse *matrix, bool is_symmetric, int ranks);
