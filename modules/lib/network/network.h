/* A network of dense layers with ReLU between them, in float32, whole on each rank.
 *
 * A row of a layer's input ends with a 1, and zeros up to its stride. So the bias is the last row
 * of the layer's weights, and the products take care of it. */
#pragma once

#include "data/record.h"
#include "gemm/gemm.h"

enum { MOST_LAYERS = 64, LOGITS_AT_ONCE = 8 };

typedef struct {
    int64_t layers, widths[MOST_LAYERS + 1];
} network_shape;

typedef struct {
    network_shape shape;
    buffer weights, gradient; /* float: each layer's [inputs + 1][outputs] in turn */
    buffer outputs[MOST_LAYERS], deltas[2];
    gemm_kernel gemm;
} network;

static inline int64_t input_stride(int64_t width) { return round_up(width + 1, 8); }
static inline int64_t logit_stride(int64_t width) { return round_up(width, LOGITS_AT_ONCE); }

/* Of the layers before one. */
int64_t weights_before(const network_shape *of, int64_t layer);

/* For a plan: with its gradient, two moments, and so many rows' activations. */
double training_bytes(const network_shape *of, double rows);

/* With Glorot's uniform weights, and biases of 0. */
network network_of(network_shape shape, uint64_t seed);
void network_free(network *of);

/* Returns the logits, [rows][logit_stride], on the device. The caller may overwrite them. */
float *network_forward(network *of, const float *inputs, int64_t rows);

/* Collective, after that. From the logits' gradient, leaves the weights', summed over the ranks. */
void network_backward(network *of, const float *inputs, const float *logit_gradient, int64_t rows);
