/* P = (I - damping D^-1 A) T, where T is the near-null vectors, cut into the aggregates. */
#pragma once

#include "multigrid/aggregation.h"

typedef struct {
    node_matrix *a;
    strong_graph *strong;
    aggregation *aggregates;
    const partition *coarse;
    const double *near_null; /* with its ghosts */
    int64_t vectors;
} coarsening;

/* Collective. P has global columns, and the rows of A's ghosts too. */
node_matrix prolongation(coarsening from, double damping);
