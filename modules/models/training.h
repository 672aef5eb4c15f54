/* What the operations that train a network share: their keys, and the epochs with their stops. */
#pragma once

#include "models/model.h"
#include "network/network.h"
#include "network/optimizer.h"

#define FEATURES_KEY {"features", KEY_VALUE, "items by numbers", .kinds = DENSE | SPARSE}
#define TRAIN_KEY                                                                     \
    {"train", KEY_VALUE, "1 for the items that are learned from; by default all are", \
     .optional = true, .kinds = DENSE}
#define HIDDEN_KEY(widths) \
    {"hidden", KEY_NUMBERS, "the widths of the hidden layers, if any", widths}
#define EPOCHS_KEY(count) \
    {"epochs", KEY_INTEGER, "the passes over the items", count, .least = 1, .greatest = 1e9}
#define RATE_KEY(rate) \
    {"rate", KEY_REAL, "of learning", rate, .greatest = INFINITY, .above_least = true}
#define DECAY_KEY(help) {"decay", KEY_REAL, help, "5e-4", .greatest = 1e9}

#define HISTORY_VALUE {"history", "the mean loss of each epoch", DENSE}
#define MODEL_VALUE {"model", "for predict", RECORD, MODEL_RECORD}
#define TRAINING_FACTS                                \
    {"loss", "of the last epoch", .type = FACT_REAL}, \
        {"resumed_from", "the epochs that an earlier run had taken"}

/* For a plan. The last width may be 0, while the classes are yet to be counted. */
network_shape shape_of_network(step *self, int hidden, int64_t features, int64_t outputs);

/* For a plan: so many items' outputs, if it is known how many each has. */
void plan_outputs(dense *result, int64_t items, const network_shape *layers);

/* For a plan: describes the history and the model. Returns the model's scalars, for any more. */
attributes *plan_training(step *self, int history, int model, int64_t epochs,
                          const network_shape *layers);

/* For `predict`'s plan. It refuses a model that does not take the features. */
network_shape plan_stored_network(step *self, const record *model, shape features,
                                  bool has_no_biases);

/* Collective, for its run. It settles the result's shape. */
network network_to_predict(step *self, record *model);

/* The last two hooks are optional, and for whatever else a resumed run needs. All are collective.
 */
typedef struct training {
    network *net;
    buffer *weights; /* those that are updated */
    optimizer optimizer;
    double (*take_epoch)(struct training *self, uint64_t stream); /* returns the mean loss */
    void (*save)(struct training *self, record *to);
    void (*restore)(struct training *self, record *from, int64_t epochs);
} training;

/* Collective. It sets TRAINING_FACTS and the history, and returns the mean seconds of an epoch. */
double take_epochs(training *of, step *self, int64_t epochs, int64_t seed, value *history);
