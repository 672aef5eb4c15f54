/* Means over the kept moves, and their standard errors. */
#pragma once

#include "monte_carlo/chains.h"

typedef struct {
    double mean,
        error; /* from the chains; from the blocks, if there is one chain; NaN for one move */
    double disagreement; /* the variance of the chains' means, over what their blocks lead one to
                            expect */
} average;

static inline int64_t block_count(const fluid_model *of) { return least(of->moves, BLOCKS); }

/* Of N (0) or U (1), from all chains' states. */
average average_of(const fluid_model *model, const chain_state *states, int quantity);
