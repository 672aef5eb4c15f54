/* The formulas of one pattern, checked into one graph. What they make of earlier values alone is
 * computed by the fused operators, before the pattern's own kernel runs. */
#pragma once

#include "fusion/calculation.h"

enum { MOST_PATTERN_FORMULAS = 3 };

typedef struct {
    step *step;
    bool has_data;     /* else it is for a plan, and nothing is collective */
    calculation whole; /* its graph, and its workshop */
    checked_formula checked[MOST_PATTERN_FORMULAS];
    int formula_count;
} pattern;

/* It must then stay where it is. */
void pattern_begin(pattern *made, step *of, bool has_data);
void pattern_free(pattern *of);

/* For terms that the pattern makes itself. */
static inline checker *pattern_checker(pattern *of) { return &of->whole.checked.checker; }

/* A failure is placed at the key. NULL after one. */
checked_formula *pattern_check(pattern *in, formula *source, int key, dialect *local);

/* Places any failure at a key's start, unless it has a place. Returns whether there is none. */
bool pattern_blame(pattern *in, int key);

/* Collective. A dense node's array: an earlier value's own, or else `spare`. */
dense *pattern_array(pattern *in, node *of, dense *spare);

/* Collective. This rank's part of it in a layout, as 8-byte words on the device. */
const word *pattern_words(pattern *in, node *of, const layout *wanted, buffer *room);

/* Collective. The same of an array. */
const word *words_in_layout(dense *array, const layout *wanted, buffer *room);
