/* Weights that the host keeps and updates, and sends to the device cut to their first 1 to 4 bytes
 * (ADT). Where that adapts, a layer gains a byte after its norm has stalled often enough (AWP).
 * Both are from Zhuang's thesis, 2019. Biases and gradients travel whole. */
#pragma once

#include "network/network.h"
#include "network/optimizer.h"

typedef struct {
    int64_t bytes, stalls;
    double norm; /* after the last batch, or 0 */
} layer_precision;

typedef struct {
    int64_t bytes;    /* of each weight; 0 to adapt */
    int64_t interval; /* the stalls that earn a byte */
    double threshold; /* the norm's relative growth, below which it has stalled */
} transfer_settings;

typedef struct {
    network *net;
    transfer_settings settings;
    layer_precision layers[MOST_LAYERS];
    buffer full,
        packed;   /* the weights, on the host; each layer's biases, and then its planes of bytes */
    int64_t sent; /* by this rank, without the biases */
} weight_transfer;

/* It starts from the network's weights. */
weight_transfer weight_transfer_of(network *net, transfer_settings settings);
void weight_transfer_free(weight_transfer *of);

/* They become the network's. */
void send_weights(weight_transfer *of);

/* By the network's gradient, with momentum. It is collective if a split network adapts. */
void update_on_host(weight_transfer *of, optimizer *with);
