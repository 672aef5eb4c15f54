/* The operator @. */
#pragma once

#include "formula/term.h"

term product_term(checker *c, term a, term b);
