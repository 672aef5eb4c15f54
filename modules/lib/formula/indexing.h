/* Subscripts, and the other ways to rearrange an array. */
#pragma once

#include "formula/term.h"

term subscript_term(checker *c, term x, const term *indices, int count);
term transposed_term(checker *c, term x);

/* One size may be -1, for whatever is left. */
term reshaped_term(checker *c, term x, shape sizes);
