/* What one step hands to another. A plan describes it; running the step gives it data. */
#pragma once

#include "data/operation.h"
#include "data/record.h"
#include "data/sparse.h"

typedef struct value {
    value_kind kind;
    bool is_complete; /* its step has filled it in */
    int64_t revision; /* values with the same revision have the same data */
    dense dense; /* for a record that stands for a field, as a hierarchy does, its description */
    sparse sparse;
    record record;
} value;

/* With several kinds, it is yet to be settled which. The type may be NULL. */
value value_of_kind(int kinds, const char *record_type);

/* Call this when its data has changed. */
void value_revise(value *of);

/* "dense", "sparse", a record's type, or a list of them. */
phrase kinds_text(int kinds, const char *record_type);

/* Whether a key takes it. */
bool value_suits(const value *of, const key *spec);

bool value_has_shape(const value *of);

/* "dense float64 96 x 96 x 96" */
phrase value_text(const value *of);

/* Of an array or a matrix. */
shape value_shape(const value *of);

/* For a plan: the box that an optional region argument gives, which must lie within a shape. */
box region_argument(step *self, int index, shape whole, const char *name_of_whole);

/* Collective. Marks the values that a step was to make, if all has gone well. */
void complete_values(step *self);

/* Of an array or a matrix. The first has no data. */
value value_like(const value *model);
value value_copy(value *from);

/* Frees the data and keeps the description. */
void value_free(value *of);
