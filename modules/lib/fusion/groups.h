/* FuseME's plan generator, first half: grows groups of nodes from the results down. A node is
 * stored where its users would spend more on computing it again, and else joins their groups. */
#pragma once

#include "formula/graph.h"

/* Each array is indexed by the nodes' ids. */
typedef struct {
    bool *is_stored;
    bool *is_hoisted; /* stored only because one group repeats its elements */
    bool *is_vast;    /* far larger than all that it is made from */
} grouping;

/* `footprint` is the largest array that it is made from. */
bool is_vast(double elements, double footprint);

static inline bool can_be_fused(const node *x) { return x->kind >= CONSTANT && x->kind <= PRODUCT; }

/* Without `fuses`, the result of every written operation is stored. */
bool group_nodes(grouping *made, const node_graph *of, node *const *wanted, int count, bool fuses);
void grouping_free(grouping *of);
