/* A short fold, such as the search for a point's nearest centre, runs across its results, and a
 * fold over all pairs takes a pair at a time. A short sum within either is faster as elementwise
 * terms than as a stage of its own. */
#pragma once

#include "formula/graph.h"

enum { MOST_COMPONENTS = 9 };

/* Whether a fold's space is pairs of two long axes, each pair with a few components. The second of
 * those axes is reduced. */
bool find_long_axes(shape space, unsigned reduced, int found[2]);

/* The same values as x, for a fold along some of its axes. */
node *unrolled_for_fold(node_graph *to, node *x, unsigned reduced);
