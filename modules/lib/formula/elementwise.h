/* The operators and functions that work on each element by itself. */
#pragma once

#include "formula/term.h"

typedef struct elementwise_rule elementwise_rule;

/* An operator by its sign, or a function by its name; NULL if none has so many operands. With a
 * count of 0, any will do. */
const elementwise_rule *find_elementwise(const char *name, int count);
int elementwise_operands(const elementwise_rule *of);
void suggest_elementwise(suggestion *search);

term apply_elementwise(checker *c, const elementwise_rule *rule, const term *given);

/* For the checker's own use, by name. */
term apply_unary(checker *c, const char *name, term x);
term apply_binary(checker *c, const char *name, term a, term b);
term apply_where(checker *c, term condition, term a, term b);
