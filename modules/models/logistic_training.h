/* Trains logistic LDA's network, epoch by epoch, with its stops and its saved state. */
#pragma once

#include "models/grouped_items.h"
#include "network/network.h"

typedef struct {
    int64_t epochs, batch, seed;
    double rate, alpha, label_weight, balance;
} training_settings;

/* Collective. It leaves each epoch's mean loss, and returns the epochs of an earlier run. */
int64_t train_topics(network *net, grouped_items *items, training_settings settings, context *run,
                     list *history);
