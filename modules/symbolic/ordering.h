/* Permutations from libraries. They run on the host of rank 0, and every rank gets the result. */
#pragma once

#include "symbolic/graph.h"

typedef enum { ORDER_METIS, ORDER_AMD, ORDER_NATURAL } ordering_method;

/* Collective. Puts as many entries on the diagonal as any row order can, and returns how many: the
 * structural rank. Row j of the matched matrix is rows[j]. */
int32_t match_rows(const graph *a, int32_t *rows);

/* Collective. A fill-reducing order of a symmetric graph with no self-loops, in which each subtree
 * of the elimination tree is one run of vertices. Vertex i of the ordered graph is order[i]. */
void order_vertices(const graph *symmetric, ordering_method method, int32_t *order);
