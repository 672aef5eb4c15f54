/* The levels and the patterns of an incomplete factor. */
#pragma once

#include "precondition/incomplete_factor.h"

/* Everything but the values. Returns each node's position, as int32_t. */
buffer incomplete_factor_lay_out(incomplete_factor *made, sparse *source, int64_t block_rows,
                                 bool may_be_wide);
