/* Shares a tree among the ranks, in proportion to its subtrees' costs. */
#pragma once

#include "core/arithmetic.h"

/* For nodes in postorder, where a root's parent is their count. Gives the ranks of each, which
 * include its children's, from allocate(). */
range *map_to_ranks(const int32_t *parents, const double *costs, int32_t count, int ranks);
