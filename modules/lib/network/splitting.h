/* A network's layers, and which part of each a rank holds (Zhuang's thesis, 2019).
 *
 * A split layer's neurons are shared among the ranks, each of which holds their columns of W.
 * Backward, the gradient of its input is summed. Forward, its outputs are gathered; or, if layers
 * alternate, each rank holds the next layer's rows for its own neurons, and that layer's outputs
 * are summed. */
#pragma once

#include "core/buffer.h"
#include "core/shape.h"

enum { MOST_LAYERS = 64, WIDEST_LAYER = 1 << 24 };

typedef struct {
    int64_t layers, widths[MOST_LAYERS + 1];
    bool lacks_biases;
} network_shape;

typedef enum { DATA_PARALLEL, EVERY_LAYER, ALTERNATE_LAYERS } parallelism;

/* Its weights are [rows, and one of biases][columns]. */
typedef struct {
    range rows, columns;
    int64_t first, end; /* among the rank's weights */
    bool adds_bias;     /* of summed outputs, only rank 0 does */
    bool is_shared, gathers_outputs, sums_outputs, sums_deltas;
} layer_part;

layer_part part_of_layer(const network_shape *of, parallelism how, int64_t layer);

static inline int64_t weight_count(const network_shape *of, parallelism how)
{
    return part_of_layer(of, how, of->layers - 1).end;
}

/* Of a batch, on several ranks. */
int64_t count_collectives(const network_shape *of, parallelism how);

/* Between all the weights, or the like, and this rank's, on the host. The second is collective. */
buffer own_weights(const network_shape *of, parallelism how, buffer *whole);
buffer whole_weights(const network_shape *of, parallelism how, buffer *own);

/* With this room, the collectives of a pass cannot fail, and so need no others before them. */
typedef struct {
    float *on_host;
    int *counts; /* [2][ranks] */
    buffer blocks;
} layer_traffic;

layer_traffic layer_traffic_for(const network_shape *of, int64_t most_rows);
void layer_traffic_free(layer_traffic *of);

/* In place, on the device. */
void sum_over_ranks(layer_traffic *with, float *elements, int64_t count);

/* From each rank's [rows][its share of the width] in `blocks`. */
void gather_columns(layer_traffic *with, int64_t rows, int64_t width, float *to, int64_t stride);
