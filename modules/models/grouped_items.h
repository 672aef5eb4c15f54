/* Items in the order of their groups' ids, shared among the ranks so that no group is cut. */
#pragma once

#include "models/item_rows.h"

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

/* Collective, and on the host. With `train`, it takes only the items that are marked. */
grouped_items grouped_items_of(step *self, item_keys keys);
void grouped_items_free(grouped_items *of);
