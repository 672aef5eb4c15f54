/* The formula of `edges`, from its text to a program. */
#pragma once

#include "pattern/item_kernel.h"

/* `force[i]`, `force[j]` and `energy` are each one contribution, and the first two share a sum. */
typedef struct {
    int sum;
    tap_place place; /* AS_SINGLE for a total */
    double sign;
} contribution;

typedef struct {
    const char *name;
    bool is_total;
    shape row; /* of what one edge adds */
} edge_sum;

typedef struct {
    dialect dialect;
    pattern pattern;
    int64_t nodes;
    list sums, contributions; /* the latter are the program's outputs */
    bool is_settled;          /* no shape is left to come */
    item_program program;
} edge_formula;

bool is_edge_name(const binding *name);

/* Of edge_sum, in the order of their first mention, without their shapes. */
list sums_of_formula(const formula *source);

/* Collective, with data. */
bool compile_edge_formula(edge_formula *made, step *self, int key, int64_t nodes, int64_t edges,
                          bool has_data);
void edge_formula_free(edge_formula *of);
