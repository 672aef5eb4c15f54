#pragma once

#include "direct/substitution.h"

/* Collective. A lower bound on the 1-norm of the inverse, which is seldom under a third of it. It
 * is infinite if a solve overflows. */
double estimate_inverse_norm(triangular_solver *with, bool is_of_scaled);
