/* Groups a level's nodes into aggregates, which are the next level's nodes. */
#pragma once

#include "multigrid/strength.h"

enum { NO_AGGREGATE = -1 };

typedef struct {
    buffer of_nodes; /* int32_t [local columns]: each node's aggregate, by its global number */
    int64_t own_roots, total;
} aggregation;

/* Collective. The aggregates do not depend on the ranks, and may cross them. */
aggregation aggregate_nodes(node_matrix *a, strong_graph *strong);

static inline void aggregation_free(aggregation *of) { buffer_free(&of->of_nodes); }
