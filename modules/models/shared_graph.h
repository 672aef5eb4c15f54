/* A graph's nodes in a new order, shared among the ranks, with each one's sum over its neighbours
 * and itself. Every rank reads the whole graph once, on its host. */
#pragma once

#include "data/value.h"
#include "models/neighbour_sums.h"
#include "ranks/halo.h"

typedef enum { RENUMBER_IF_IT_PAYS, RENUMBER, KEEP_NUMBERS } renumbering;

typedef struct {
    renumbering renumbering;
    bool is_normalized;        /* by D^-1/2 on both sides, as for a GCN */
    int64_t widest, sum_count; /* the floats of a summed row; how many sums are to come */
} graph_use;

typedef struct {
    partition nodes;
    int64_t *order;        /* [all nodes]: the user's number for each */
    grouped_matrix matrix; /* its columns are the own nodes, and then the ghosts */
    halo ghosts;
} shared_graph;

/* Collective. It logs what it has picked. */
shared_graph shared_graph_of(step *self, int key, graph_use use);
void shared_graph_free(shared_graph *of);

static inline int64_t rows_with_ghosts(const shared_graph *of)
{
    return of->nodes.own.count + of->ghosts.ghost_count;
}

/* Collective. `from` has room for the ghosts' rows. */
void sum_over_graph(shared_graph *of, float *from, int64_t stride, float *to);
