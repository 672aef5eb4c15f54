/* Trains a multilayer perceptron with momentum, in shuffled batches. */
#pragma once

#include "models/item_rows.h"
#include "models/training.h"
#include "network/weight_transfer.h"

/* The items that are learned from. Where the layers are split, every rank holds them all. */
typedef struct {
    int64_t total;
    range held;
    buffer features; /* float [held][input_stride] */
    buffer labels;   /* int32_t [held]; or else */
    buffer targets;  /* float [held][row_stride] */
} examples;

typedef struct {
    training training;
    examples examples;
    int64_t batch;
    weight_transfer transfer; /* with no network, the weights stay on the device */
    list layer_bytes;         /* int64_t [epochs][layers] */

    buffer order, inputs;
    list starts;
    output_room outputs;
} mlp_trainer;

/* The caller adds the examples. With no `transfer`, the weights stay on the device. */
void begin_mlp_training(mlp_trainer *of, network *net, optimizer method,
                        const transfer_settings *transfer);
void mlp_trainer_free(mlp_trainer *of);
