/* A single number of either kind. */
#pragma once

#include "core/element.h"

/* A float32 is held as the float64 that equals it. */
typedef union {
    double real;
    int64_t integer;
} word;

typedef struct {
    element_type type;
    word as;
} number;

static inline number real_of(double x) { return (number){FLOAT64, {.real = x}}; }
static inline number integer_of(int64_t n) { return (number){INT64, {.integer = n}}; }
static inline double real_in(number x)
{
    return x.type == INT64 ? (double)x.as.integer : x.as.real;
}

/* The whole text. It is an integer if it is written as digits and fits, and else real. */
bool number_in_text(const char *text, number *found);
