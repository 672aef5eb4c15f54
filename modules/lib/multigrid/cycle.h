/* The V-cycle. */
#pragma once

#include "multigrid/hierarchy.h"

/* Each level's b, x and residual, for one type of element. */
typedef struct {
    const cycle_kernels *kernels;
    buffer storage;
    int64_t starts[MOST_LEVELS], lengths[MOST_LEVELS]; /* in elements */
} cycle_vectors;

typedef struct {
    multigrid_hierarchy *hierarchy;
    cycle_vectors single, packed;
    bool trusts_estimates; /* of the spectra. With the proven bounds, a symmetric cycle is definite.
                            */
} v_cycle;

/* Not collective. A cycle in float32 is faster, but is linear only to that precision. */
v_cycle v_cycle_of(multigrid_hierarchy *hierarchy, int64_t most_vectors, bool is_float32,
                   bool trusts_estimates);
void v_cycle_free(v_cycle *of);

/* Collective, and cannot fail. y = about A^-1 x. */
void v_cycle_apply(v_cycle *cycle, vector_block x, vector_block y);
