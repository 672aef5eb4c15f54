/* What the operations that learn have in common. A model is a record, which names the operation
 * that made it. */
#pragma once

#include "data/value.h"

#define MODEL_RECORD "model"
#define MODEL_MAKER "made_by"

/* The keys of `predict`. */
enum { PREDICT_MODEL, PREDICT_FEATURES, PREDICT_GROUPS, PREDICT_GRAPH };

/* How `predict` uses one kind of model. */
typedef struct {
    const char *maker;
    void (*plan)(step *self, const record *model);
    void (*run)(step *self, record *model);
    bool takes_groups, takes_graph;
} predictor;

/* For a plan: a key's items by numbers. A vector is one number an item. */
shape matrix_argument(step *self, int key);

/* A model's scalars, which it must have: a positive real, and an integer within bounds. */
double model_scalar(step *self, const record *model, const char *name);
int64_t model_count(step *self, const record *model, const char *name, int64_t fewest,
                    int64_t most);

/* A vector of doubles that every rank holds whole, in a state. */
void save_history(record *to, const list *history);
list restore_history(record *from, int64_t count);
