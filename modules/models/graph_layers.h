/* A graph network's passes. A layer is H' = relu(A H W), with no biases and with dropout before it.
 * The sum over neighbours is taken on the narrower side of W, and serves backward too, as A is
 * symmetric. */
#pragma once

#include "models/node_features.h"
#include "models/shared_graph.h"
#include "network/network.h"

typedef struct {
    network *net;
    shared_graph graph;
    node_features features;
    buffer nodes;               /* int64_t [own]: the user's numbers */
    buffer inputs[MOST_LAYERS]; /* after dropout */
    buffer summed[MOST_LAYERS]; /* A H, where that comes first */
    buffer outputs, spares[3];
    buffer padded; /* the first layer's weights or their gradient, for sparse features */
} graph_network;

/* Collective, as are the passes. */
graph_network graph_network_of(step *self, int graph, int features, network *net, graph_use use);
void graph_network_free(graph_network *of);

output_rows graph_forward(graph_network *of, uint64_t stream, double dropped_share);

/* From the outputs' gradient, which lies in their place, leaves the weights'. */
void graph_backward(graph_network *of, double dropped_share);
