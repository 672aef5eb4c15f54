/* What follows from the counts: the factors' size and cost, and their supernodes. */
#pragma once

#include "symbolic/search.h"

typedef struct {
    int64_t off_diagonal[SIDES];
    double flops;
} factor_size;

factor_size size_of_factors(factor_counts *counts);

/* Each supernode's first row, then n: int32_t, whole on every rank. Row i joins the supernode that
 * starts at r if row i of U has one entry fewer than row i - 1, and L(i,r) is nonzero. */
buffer find_supernodes(factor_counts *counts);
