/* An epoch's batches of grouped items. Which batch an item is in depends on no rank. */
#pragma once

#include "models/group_inference.h"
#include "models/grouped_items.h"

typedef struct {
    grouped_items *items;
    int64_t topics, size, count;     /* a batch's items over all ranks; an epoch's batches */
    list item_starts, run_starts;    /* int64_t [count + 1] */
    buffer order, runs, run_of_item; /* int32_t, group_run and int32_t, batch by batch */
    buffer inputs;

    /* With several batches, each item's p from its last visit, and each group's sum of those. */
    buffer remembered, group_sums;
} item_batches;

item_batches item_batches_of(grouped_items *items, int64_t topics, int64_t size);
void item_batches_free(item_batches *of);

/* One batch is dealt only once. */
void deal_batches(item_batches *of, uint64_t stream);

/* Takes the batch's items out of their groups' sums, and leaves their features in `inputs`. */
item_batch open_batch(item_batches *of, int64_t index, const float **inputs);

/* Puts them in again, with their new p. */
void close_batch(item_batches *of, int64_t index, buffer *p);

/* After `remembered` has been restored. */
void sum_remembered(item_batches *of);
