/* Under min and max, only the vertices whose values have changed send, and a superstep costs only
 * their edges. The least of some messages is the same in any order, so it is kept by an atomic. */
#pragma once

#include "patterns/vertex_graph.h"
#include "patterns/vertex_rules.h"

typedef struct {
    vertex_graph *graph;
    vertex_rules *rules;
    sparse_view out; /* on the device, by places */
    double sign;     /* -1 under max */

    buffer senders; /* int32_t [own vertices], of which the first are the frontier */
    int64_t sender_count;
    buffer sent,
        edge_starts; /* double: each one's message, if it has just one; int64_t [senders + 1] */

    buffer inbox;   /* int64_t [places]: the least rank so far */
    buffer touched; /* int32_t [places]: own vertices from its start, and ghosts' places from after
                       them */
    buffer counters;
    int64_t touched_count;
    buffer targets, sources, weights, messages; /* of a block of edges */
} frontier;

/* Collective. The frontier is empty. */
void open_frontier(frontier *made, vertex_graph *graph, vertex_rules *rules);
void frontier_free(frontier *of);

/* Of the own vertices with a flag that is not 0, or with NULL of all. */
void set_frontier(frontier *of, const double *flags);
void flag_frontier(frontier *of, double *flags);

/* Returns the edges along which this rank has something to send. */
int64_t count_messages(frontier *of);

/* Collective, after that. The first leaves the combined messages of the touched vertices in the
 * rules' state, and if `reaches_all` of every vertex. The second gives those of every vertex. */
void push_messages(frontier *of, int64_t count, bool reaches_all);
void pull_messages(frontier *of);

/* Takes the new values of the touched vertices, or of all, and makes a frontier of those that
 * differ. Returns the largest change. */
double take_changes(frontier *of, const double *fresh, bool are_of_all);

static inline double change_between(double before, double after)
{
    if (before == after || (before != before && after != after)) return 0;
    return before != before || after != after ? __builtin_inf() : __builtin_fabs(after - before);
}
