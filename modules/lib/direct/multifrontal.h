/* The numeric factorization (Duff and Reid, 1983). Each rank factors its own subtrees, and then the
 * ranks share the fronts above those, a level at a time. */
#pragma once

#include "direct/factor_blocks.h"

typedef struct {
    bool has_broken_down; /* the matrix is singular or, if symmetric, not positive definite */
    double log_determinant;
    int sign;
    int64_t delayed_pivots; /* each time that one was */
} numeric_outcome;

/* Collective. The values are the scaled matrix's, on the device. The limit may be 0. Factors that
 * cannot fit are refused before any arithmetic. */
numeric_outcome factor_fronts(assembly_tree *tree, const double *values, int64_t memory_limit,
                              context *run, block_factors *made);
