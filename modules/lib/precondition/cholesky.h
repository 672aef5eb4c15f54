/* Computes a block Cholesky factor. */
#pragma once

#include "precondition/cholesky_factor.h"
#include "sparse/scaled_matrix.h"

/* Not collective. With block_rows 0, there are just enough blocks to fill the device. */
void block_cholesky_build(block_cholesky *made, scaled_matrix *a, int64_t block_rows);
