/* Gathers the columns of an elimination tree into the fronts' pivots. */
#pragma once

#include "ordering/graph.h"

typedef struct {
    int32_t first, pivots; /* its columns, in the new order */
    int32_t border;        /* the later rows that those reach */
    int32_t parent;        /* the count of supernodes, for a root */
} supernode;

/* For a symmetric graph in a fill-reducing order. Gives the supernodes in postorder, and an order
 * of the vertices with the same fill in which each is one run: its vertex i is the given one's
 * order[i]. */
list find_supernodes_of(const graph *ordered, int32_t *order);
