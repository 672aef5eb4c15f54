/* What one step hands to another. A plan describes it; running the step gives it data. */
#pragma once

#include "data/operation.h"
#include "data/record.h"
#include "data/sparse.h"

typedef struct value {
    value_kind kind;
    bool is_complete; /* its step has filled it in */
    dense dense;      /* for a hierarchy, the description and labels of its field */
    sparse sparse;
    record record;
} value;

/* "dense", "sparse", or a list of them. */
phrase kinds_text(int kinds);

bool value_has_shape(const value *of);

/* "dense float64 96 x 96 x 96" */
phrase value_text(const value *of);

/* For a plan: refuses a sparse argument that is not square. */
bool require_square(step *self, int index);

/* Frees the data and keeps the description. */
void value_free(value *of);
