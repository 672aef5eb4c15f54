/* A short fold, such as the search for a point's nearest centre, runs across its results. A short
 * sum within it is then faster as elementwise terms than as a stage of its own. */
#pragma once

#include "formula/graph.h"

/* The same values as x, for a fold along some of its axes. */
node *unrolled_for_fold(node_graph *to, node *x, unsigned reduced);
