/* Replaces the graph by one whose edges all rise, and are few. Row i of L is then what the row's
 * own entries reach below i, and likewise column i of U (Gilbert and Liu's elimination dags). */
#pragma once

#include "symbolic/triangles.h"

typedef struct {
    buffer
        reached_from; /* uint64_t [blocks][BLOCK]: the vertices of its block that reach a vertex */
    edge_lists exits; /* a list a vertex: its edges to later blocks */
} pruned_side;

typedef struct {
    pruned_side sides[SIDES];
} pruned_graph;

/* Collective. Every rank ends with the whole graph. */
void pruned_graph_build(triangles *entries, pruned_graph *made);
void pruned_graph_free(pruned_graph *of);
