/* Rabbit Order, which numbers each community's vertices together. */
#pragma once

#include "ordering/graph.h"

/* On the host, for a symmetric graph with no loops. Vertex i of the ordered graph is order[i]. */
void order_by_communities(const graph *of, int32_t *order);
