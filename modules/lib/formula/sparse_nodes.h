/* Sparse matrices in a graph. Elementwise work is written on dense arrays of the matrix's shape,
 * which are never made: a mask turns it into work on the stored entries alone. */
#pragma once

#include "formula/graph.h"

node *sparse_node(node_graph *to, node_kind kind, shape of, double entries, node *a, node *b);
node *merged_node(node_graph *to, merge_kind kind, node *a, node *b);

/* Row i has a 1 in column indices[i]. They must be within the columns. */
node *selection_node(node_graph *to, node *indices, int64_t columns);

/* The matrix that has another's pattern, and a dense array's elements there. */
node *masked_node(node_graph *to, node *pattern, node *array);

node *pattern_of(node *matrix);
node *entries_of(node_graph *in, node *matrix);

/* A dense array that agrees with it at its stored entries. */
node *elements_of(node_graph *in, node *matrix);
node *densified_node(node_graph *to, node *matrix);

/* Of a dense or a sparse one. */
node *transposed_node(node_graph *to, node *matrix);
