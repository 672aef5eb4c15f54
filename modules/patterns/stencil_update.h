/* A stencil's update, from its formula to a program. */
#pragma once

#include "pattern/lowering.h"
#include "patterns/stencil_boxes.h"

typedef struct {
    const char *name;
    value *start;
    element_type type; /* wide enough for what it starts as, and for what it is set to */
    int64_t array;     /* its place among the arrays; those that change come first */
} stencil_field;

typedef struct {
    bool is_one; /* a function of t and constants */
    word now;
} time_term;

typedef struct {
    dialect dialect;
    pattern pattern;
    stencil_grid grid;
    stencil_field *fields;
    value *stand_ins; /* for the fields, in the graph */
    int field_count, changed_count;
    list arrays;     /* of node *: the fields, and then the other arrays that it reads */
    bool is_settled; /* no shape is left to come */
    program program;
    list time_terms; /* of time_term, by a node's id */
    int64_t time;
} stencil_update;

/* It needs its fields and its grid's shape, and then gets the rest. Collective, with data. */
bool compile_update(stencil_update *of, step *self, int key, bool has_data);
void stencil_update_free(stencil_update *of);

int64_t array_of_tap(const stencil_update *of, tap read);

/* The host computes what depends on t alone, which the taps AS_SINGLE read. */
void set_time(stencil_update *of, int64_t step);
word single_now(const stencil_update *of, tap read);
