/* Products of matrices in a graph. */
#pragma once

#include "formula/graph.h"

/* Of two dense or sparse matrices whose sizes match. Where either is itself a product, the whole
 * chain is taken in its cheapest order. */
node *product_node(node_graph *to, node *a, node *b, element_type type);

/* The sum of a times b along one axis, which is kept. */
node *contraction_node(node_graph *to, node *a, node *b, int axis, element_type type);

/* The least or greatest along an axis of a[:, :, None] + b[None, :, :] is a product over the
 * (min, +) or (max, +) semiring. NULL for anything else. */
node *tropical_product(node_graph *to, fold_kind kind, node *x, unsigned reduced);
