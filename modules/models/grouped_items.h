/* Items in the order of their groups' ids, shared among the ranks so that no group is cut. */
#pragma once

#include "data/value.h"

enum { NO_KEY = -1, NO_LABEL = -1 };

/* Where a step has its operands; all but the first are optional. */
typedef struct {
    int features, groups, labels, train;
    int64_t topics;
} item_keys;

typedef struct {
    int64_t width;
    partition items, groups;
    buffer features;     /* float [own items][input_stride(width)], as a network takes them */
    buffer origins;      /* int64_t [own items]: the user's number for each */
    buffer group_starts; /* int64_t [own groups + 1] */
    buffer labels;       /* int32_t [own groups] */
} grouped_items;

/* For a plan. Returns the features' shape. */
shape plan_items(step *self, item_keys keys);

/* Collective, and on the host. With `train`, it takes only the items that are marked. */
grouped_items grouped_items_of(step *self, item_keys keys);
void grouped_items_free(grouped_items *of);

/* Collective. From a row of floats, as long as the logits, for each own item to a described array
 * in the user's order. */
void hand_over_rows(grouped_items *of, buffer *rows, dense *to);
