/* Iteration-fusing conjugate gradients (Zhuang and Casas, ICS 2017) for a sparse symmetric positive
 * definite system. README.md gives the method. */
#pragma once

#include "ifcg/problem.h"

/* Collective. The vectors are this rank's rows, on the device; a NULL guess is 0. Returns false on
 * failure, which includes a matrix that is not finite and symmetric. Not converging is no failure:
 * the report gives the reason, and x is the best that was found. */
bool ifcg_solve(ifcg_system *system, const double *b, const double *guess, double *x,
                const ifcg_settings *settings, context *run, ifcg_report *report);
