/* Solves a sparse system by a Krylov method, and answers for its true residual. The pages in
 * modules/ifcg and modules/solve give the methods. */
#pragma once

#include "krylov/problem.h"

/* Collective, for a prepared system. Returns false on failure. Not converging is no failure: the
 * report gives the reason, and x is the best that was found, unless the solve was over its budget.
 */
bool krylov_solve(krylov_system *system, krylov_sides sides, const krylov_settings *settings,
                  context *run, krylov_report *report);
