/* The elimination tree of a symmetric pattern, and the column counts that follow from it in almost
 * linear time. Each step depends on the last, so this runs on the host.
 * Each function gives n numbers from allocate(), or NULL after a failure. */
#pragma once

#include "ordering/graph.h"

/* Each vertex's parent; n for a root. */
int32_t *elimination_tree(const graph *symmetric);

/* The vertices with each after its descendants, and siblings in their given order. */
int32_t *postorder(const int32_t *parents, int32_t n);

/* The entries below the diagonal in each column of L. */
int32_t *column_counts(const graph *symmetric, const int32_t *parents);
