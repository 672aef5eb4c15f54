/* The operands that have a row or a number for each item, and the rows of a result. */
#pragma once

#include "data/value.h"
#include "network/losses.h"

enum { NO_KEY = -1 };

/* For a plan. Returns the features' shape, as a matrix; the others are optional vectors. */
shape plan_items(step *self, int features, const int *vectors, int count);

/* Collective. All of an optional vector, or NULL. Only marked elements are read, and must be whole;
 * a missing one counts as `absent`, if there is that. */
int64_t *whole_integers(step *self, int key, const int64_t *marks, const int64_t *absent);

/* Collective. The same of `train`, which has 0 or 1. */
int64_t *training_marks(step *self, int key);

/* Collective. Each item's class, or NO_LABEL if it has none or is not marked. Leaves how many
 * classes and labelled items there are. */
int64_t *training_labels(step *self, int labels, int train, int64_t *classes, int64_t *labelled);

/* Some items in a new order, which the ranks share. */
typedef struct {
    const int64_t *items; /* all the places'; NULL if each is its own */
    const partition *places;
} item_order;

/* An element as float32. It refuses the key unless that is finite. */
float finite_float(step *self, int key, double x, int64_t item);

/* Collective. The rows at this rank's places, as float [places][stride] on the host, with a 1 after
 * each if `ends_with_one`, and else zeros. */
buffer rows_in_order(step *self, int key, item_order order, bool ends_with_one);

/* Collective. From [places][row_stride] to a described array in the user's order. `items` has this
 * rank's. It fails if a number is not finite. */
void hand_over_rows(const int64_t *items, output_rows rows, dense *to);

/* One epoch's batches: `order` gets the own places, batch by batch, and rising within each. */
void shuffle_into_batches(uint64_t stream, range own, int64_t total, int64_t size, int32_t *order,
                          list *starts);
