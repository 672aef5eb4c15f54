/* y = (I + L)^-T D^-1 (I + L)^-1 x. */
#pragma once

#include "precondition/cholesky_factor.h"

/* Does nothing if `halt` is given and set, on the device. */
void block_cholesky_solve(block_cholesky *factor, const double *x, double *y, const int64_t *halt);
