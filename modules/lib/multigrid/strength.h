/* Which couplings of a level count as strong. */
#pragma once

#include "multigrid/node_matrix.h"

typedef struct {
    /* float [local columns]: the greatest norm of a node's blocks off the diagonal. It is 0 for a
     * node that its own diagonal holds, and that is left to the smoother. */
    buffer largest;
    buffer neighbours; /* int32_t [blocks]: a strong block's column, and any other's row */
    double bound;      /* Gershgorin's, on the spectrum */
} strong_graph;

/* Collective. The near-null vectors have their ghosts. */
strong_graph strong_graph_of(node_matrix *a, const double *near_null, int64_t vectors);

static inline void strong_graph_free(strong_graph *of)
{
    FREE_BUFFERS(&of->largest, &of->neighbours);
}

static inline double block_norm(const double *block, int64_t size)
{
    if (size == 1) return __builtin_fabs(*block);
    double sum = 0;
    for (int64_t i = 0; i < size; i++) sum += block[i] * block[i];
    return __builtin_sqrt(sum);
}
