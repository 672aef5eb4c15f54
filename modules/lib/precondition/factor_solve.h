/* y = (I + U)^-1 D^-1 (I + L)^-1 x. */
#pragma once

#include "precondition/incomplete_factor.h"

/* Does nothing if `halt` is given and set, on the device. */
void incomplete_factor_solve(incomplete_factor *factor, const double *x, double *y,
                             const int64_t *halt);
