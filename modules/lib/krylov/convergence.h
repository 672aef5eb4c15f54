/* Judges one right-hand side by its true residual, and decides what it does next. */
#pragma once

#include "krylov/solver.h"

/* Both are collective, and return whether it is ready to iterate. If not, its x and its report are
 * final. The first needs x to hold the guess, or what was restored. */
bool set_out(solver *s, const double *guess, bool is_restored, bool has_direction);
bool goes_on_after(solver *s, int64_t halt);
