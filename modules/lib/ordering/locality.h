/* Numberings in which neighbours lie close together, and on the same rank. */
#pragma once

#include "ordering/graph.h"

/* Collective. Whether many of a square matrix's entries are scattered far from its diagonal. */
bool is_poorly_numbered(sparse *matrix);

/* Collective, and on the host of rank 0. Each `node_rows` vertices in turn are a node, and stay
 * together. Node i of the ordered graph is order[i], and rank r takes counts[r] of them in turn. */
void order_for_locality(const graph *of, int32_t node_rows, int32_t *order, int64_t *counts);
