/* Computes an incomplete Cholesky factor. */
#pragma once

#include "precondition/incomplete_factor.h"
#include "sparse/scaled_matrix.h"

/* Not collective. With block_rows 0, there are just enough blocks to fill the device. */
void incomplete_cholesky(incomplete_factor *made, scaled_matrix *a, int64_t block_rows);
