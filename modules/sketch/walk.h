/* Walks through a sketch's program, pass by pass, and leaves its trace. */
#pragma once

#include "sketch/trace.h"

/* The plan's results are the last statement's, and then those of the kept names. */
void walk_program(sketch_plan *plan, const char *const *kept, int kept_count);

/* The third argument of `reduce`; NO_FOLD for any other word. */
fold_kind fold_named(const char *word);
