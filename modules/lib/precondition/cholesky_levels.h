/* The levels and the patterns of a block Cholesky factor. */
#pragma once

#include "precondition/cholesky_factor.h"

/* Everything but the values. Returns each node's position, as int32_t. */
buffer block_cholesky_lay_out(block_cholesky *made, sparse *source, int64_t block_rows);
