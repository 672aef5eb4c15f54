/* Under min and max, only the vertices whose values have changed send, and a superstep costs only
 * their edges. */
#pragma once

#include "patterns/inbox.h"
#include "patterns/vertex_graph.h"
#include "patterns/vertex_rules.h"

typedef struct {
    vertex_graph *graph;
    vertex_rules *rules;
    sparse_view out; /* on the device, by places */

    buffer senders; /* int32_t [own vertices], of which the first are the frontier */
    int64_t sender_count;
    buffer sent;        /* double: each one's message, before any weight */
    buffer edge_starts; /* int64_t [senders + 1] */

    /* If the update absorbs, a place keeps its best so far, which only a better message disturbs.
     */
    inbox inbox;
    buffer priorities, is_listed, listed, counts;
    int64_t listed_count;

    buffer targets, sources, weights, messages; /* of a block of edges */
    buffer offered;                          /* int64_t [own vertices]: priorities, to be pulled */
    buffer changes, tallies, pending, spare; /* of the vertices that have been updated */
} frontier;

/* Collective. The frontier is empty. */
void open_frontier(frontier *made, vertex_graph *graph, vertex_rules *rules);
void frontier_free(frontier *of);

/* Once the values are there. Of the own vertices with a flag that is not 0, or with NULL of all. */
void set_frontier(frontier *of, const double *flags);
void flag_frontier(frontier *of, double *flags);

/* Leaves in the rules' state the combined messages of the listed vertices, or of all. */
void read_inbox(frontier *of, bool are_of_all);

/* Takes the new values of the listed vertices, or of all, and makes a frontier of those that
 * differ. Returns the largest change. */
double take_changes(frontier *of, const double *fresh, bool are_of_all);

static inline double change_between(double before, double after)
{
    const double gap = __builtin_fabs(after - before);
    const bool is_same = (before == after) | ((before != before) & (after != after));
    return is_same ? 0 : gap == gap ? gap : __builtin_inf();
}
