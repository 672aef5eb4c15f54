/* The functions that reduce an array along some of its axes. */
#pragma once

#include "formula/term.h"

typedef enum {
    REDUCE_SUM,
    REDUCE_MEAN,
    REDUCE_NORM,
    REDUCE_VAR,
    REDUCE_MIN,
    REDUCE_MAX,
    REDUCE_ARGMIN,
    REDUCE_ARGMAX
} reduction_kind;

/* `axis` and `keepdims` may be None. Missing elements are skipped. */
term reduce_term(checker *c, reduction_kind kind, const char *name, term x, term axis,
                 term keepdims);
