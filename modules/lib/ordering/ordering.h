/* Permutations from libraries. They run on the host of rank 0, and every rank gets the result. */
#pragma once

#include "ordering/graph.h"

typedef enum { ORDER_METIS, ORDER_AMD, ORDER_NATURAL } ordering_method;

/* Collective. A fill-reducing order of a symmetric graph with no self-loops, in which each subtree
 * of the elimination tree is one run of vertices. Vertex i of the ordered graph is order[i]. */
void order_vertices(const graph *symmetric, ordering_method method, int32_t *order);
