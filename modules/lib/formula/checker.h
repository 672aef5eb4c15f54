/* Turns a formula, whose names have been bound, into a graph. */
#pragma once

#include "formula/syntax.h"
#include "formula/term.h"

/* A comparison of two single values. */
typedef struct {
    term sides[2];
    const char *sign;
} witness;

typedef struct {
    checker checker;
    term *own;      /* [own names], as the formula leaves them */
    term result;    /* of its last statement */
    list witnesses; /* to say why it was false */
} checked_formula;

/* The checker needs its graph, and may have its hook. A failure is placed in the formula. */
bool check_formula(checked_formula *made, formula *source);
void checked_formula_free(checked_formula *of);

/* Appends all that checking depends on: equal bytes give an equal graph. */
void describe_bindings(const formula *of, list *bytes);

/* The labels of a result, from those of the inputs as they are now. */
labels labels_of_term(const term *of);
