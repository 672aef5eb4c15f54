/* Computes an incomplete LU factor with no fill. */
#pragma once

#include "precondition/incomplete_factor.h"
#include "sparse/scaled_matrix.h"

/* Collective. The blocks are as for incomplete_cholesky(). */
void incomplete_lu(incomplete_factor *made, scaled_matrix *a, int64_t block_rows);
