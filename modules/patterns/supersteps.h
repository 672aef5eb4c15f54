/* One superstep of a vertex program: messages go along the edges, are combined, and update the
 * values. */
#pragma once

#include "patterns/frontier.h"

typedef struct {
    vertex_graph *graph;
    vertex_rules *rules;
    context *run;
    frontier frontier; /* under min and max */
    bool has_begun;    /* in this run; its first superstep updates every vertex */
    int64_t messages;
    buffer fresh, sent;
    list mapped; /* of buffer: the senders' inputs, at the places of the edges in */
} superstepper;

/* Collective. The rules' values must be there. */
void open_superstepper(superstepper *made, vertex_graph *graph, vertex_rules *rules, context *run);
void superstepper_free(superstepper *of);

/* Collective. Returns the largest change of a value. */
double take_superstep(superstepper *of);
