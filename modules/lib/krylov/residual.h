/* Computes the residual and its companions from their definitions. */
#pragma once

#include "krylov/solver.h"

/* Moves d into x. */
void absorb_gain(solver *s);

/* The same into any vector, and with d left as it is unless it `clears`. */
void add_gain(solver *s, double *sum, int64_t stride, bool clears);

/* Continues from the residual that true_residual() left, along p or with no direction. */
void restart(solver *s, bool keep_direction);

/* For the pipelined variants: computes r, u, w, s, q and z afresh from d and p. */
void replace_residual(solver *s);

/* After a lost curvature: whether an explicit (p, A p) shows A not to be positive definite. */
bool confirm_indefinite(solver *s);
