/* Turns a formula, whose names have been bound, into a graph. */
#pragma once

#include "formula/syntax.h"
#include "formula/term.h"

/* A comparison of two single values. */
typedef struct {
    term sides[2];
    const char *sign;
} witness;

/* How a pattern's formulas differ. Each hook is optional, and gives a NONE_TERM for the usual. */
typedef struct dialect {
    /* A local name; or one that the formula has set, if `is_own`. */
    term (*name)(struct dialect *self, checker *c, const char *name, bool is_own);
    term (*earlier_value)(struct dialect *self, checker *c, term x);
    term (*subscript)(struct dialect *self, checker *c, term x, const term *indices, int count);
    term (*part)(struct dialect *self, const syntax *of); /* any part, before it is looked into */
} dialect;

typedef struct {
    checker checker;
    dialect *dialect; /* optional */
    term *own;        /* [own names], as the formula leaves them */
    term result;      /* of its last statement */
    list witnesses;   /* to say why it was false */
} checked_formula;

/* The checker needs its graph, and may have its hook. A failure is placed in the formula. */
bool check_formula(checked_formula *made, formula *source);

/* One of its expressions, whose own names the dialect must give. */
term check_expression(checked_formula *made, formula *source, const syntax *of);
void checked_formula_free(checked_formula *of);

term term_of_value(checker *c, value *of);

/* Appends all that checking depends on: equal bytes give an equal graph. */
void describe_bindings(const formula *of, list *bytes);

/* The labels of a result, from those of the inputs as they are now. */
labels labels_of_term(const term *of);
