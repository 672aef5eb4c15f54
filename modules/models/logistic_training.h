/* Trains logistic LDA's network. */
#pragma once

#include "models/grouped_items.h"
#include "models/training.h"

typedef struct {
    int64_t epochs, batch, seed;
    double rate, alpha, label_weight, balance;
} training_settings;

/* Collective. */
void train_topics(network *net, grouped_items *items, training_settings settings, step *self,
                  value *history);
