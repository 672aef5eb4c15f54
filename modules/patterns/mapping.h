/* The formulas of `mapreduce`: each item's key, its value, and whether it counts. */
#pragma once

#include "patterns/block_formula.h"

enum { KEY, VALUE, WHERE_KEY, REDUCE, GROUPS, BALANCE };
enum { BY_SUM, BY_MIN, BY_MAX, BY_MEAN };

typedef struct {
    pattern pattern;
    node *roots[MOST_PATTERN_FORMULAS]; /* in the order of the keys; the last may be NULL */
    shape items;
    int64_t width, groups;
    bool has_vectors;
    element_type type; /* of the result */
    fold_kind fold;
    block_formula formulas[MOST_PATTERN_FORMULAS];
} mapping;

/* False also while a shape is yet to come. */
bool check_mapping(mapping *made, step *self, bool has_data);
void mapping_free(mapping *of);
