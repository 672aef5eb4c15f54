/* Calls, by the function's name. */
#pragma once

#include "formula/term.h"

/* A keyword is NULL for an argument that goes by its position. */
term call_function(checker *c, const char *name, const term *given, const char *const *keywords,
                   int count);
