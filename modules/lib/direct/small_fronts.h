/* Assembles and eliminates small fronts in one launch, with a tile for each. */
#pragma once

#include "direct/worker.h"

/* They are open, and none is above another. */
void factor_small_fronts(worker *self, const int32_t *nodes, int64_t count);

/* Of the store. */
int64_t small_front_words(const front *of);
