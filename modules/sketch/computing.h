/* Runs a statement, with all that has been inlined into it, through the fused operators. */
#pragma once

#include "sketch/blocks.h"

/* Collective only for a global value. */
block *compute_block(sketch_run *in, int32_t index);

/* Collective. A block has no mark for a missing element. */
void require_present(sketch_run *in, value *earlier);
