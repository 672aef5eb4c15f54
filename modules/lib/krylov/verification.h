/* The true residual, in the two norms that a solve answers for. All of these use r as scratch. */
#pragma once

#include "krylov/solver.h"

/* Leaves b - A x in n, and uses w as scratch too. */
residual_size true_residual(solver *s);

/* |D^-1 x|, in some unit. */
double scaled_norm(solver *s, const double *x);

/* From the residual in n on, the estimate takes each row in the norm where it weighs more. */
void steer_by_both_norms(solver *s);
