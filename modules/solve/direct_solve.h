/* `solve` by factors. */
#pragma once

#include "solve/kept_factors.h"
#include "solve/keys.h"

/* For a plan: the bytes beside the factors. */
double direct_solve_bytes(const step *self, int64_t rows, int64_t columns);

/* Collective. The sides are each rank's rows; with no b, it is A·1. */
void solve_by_factors(step *self, factorization *factors, krylov_sides sides,
                      refinement_report *report);

/* Collective. Completes the step's values and facts, and warns or fails unless it has converged. */
void report_direct_outcome(step *self, const refinement_report *report);
