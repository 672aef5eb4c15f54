/* What the operations that learn have in common. A model is a record, which names the operation
 * that made it. */
#pragma once

#include "data/value.h"

#define MODEL_RECORD "model"
#define MODEL_MAKER "made_by"

#define SEED_KEY {"seed", KEY_INTEGER, "picks the random draws", "0"}

/* The keys of `predict`. */
enum { PREDICT_MODEL, PREDICT_FEATURES, PREDICT_GROUPS };

/* How `predict` uses one kind of model. */
typedef struct {
    const char *maker;
    void (*plan)(step *self, const record *model);
    void (*run)(step *self, record *model);
} predictor;

/* For a plan: a key's items by numbers. A vector is one number an item. */
shape matrix_argument(step *self, int key);

/* A positive scalar of a model, which it must have. */
double model_scalar(step *self, const record *model, const char *name);

/* A vector of doubles that every rank holds whole, as a value, and in a state. */
void hand_over_history(value *to, const list *history);
void save_history(record *to, const list *history);
list restore_history(record *from, int64_t count);
