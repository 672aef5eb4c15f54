/* What a step that has iterated tells its user. */
#pragma once

#include "krylov/solver_step.h"

extern const char *const krylov_reason_names[];

#define SOLVER_FACTS                                                                            \
    {"reason", "converged, max_iterations, stagnated or indefinite", .type = FACT_TEXT},        \
        {"iterations", "iterations done, or steps of refinement"},                              \
        {"relative_residual", "the true |b - A x| / |b| of the x returned", .type = FACT_REAL}, \
        {"scaled_residual", "the same, with each row divided by its diagonal entry",            \
         .type = FACT_REAL},                                                                    \
        {"backward_error", "the greatest |b - A x| over |A| |x| + |b| of any row",              \
         .type = FACT_REAL},                                                                    \
        {"replacements", "times that the recurrences were computed afresh"},                    \
        {"restarts", "times that the solve started again from its x"},                          \
        {"resumed_from", "the iteration that --resume took up, else 0"},                        \
        {"halo", "the most values of a vector that a rank receives in one product"},            \
        {"levels", "of amg"},                                                                   \
    {                                                                                           \
        "operator_complexity", "of amg: all its levels' entries over the matrix's",             \
            .type = FACT_REAL                                                                   \
    }

/* Whether it is only rounding that has kept the solve from the tolerance. */
bool is_at_floor(const krylov_report *report, double tolerance);

/* Collective. Completes the step's values and facts. Unless it has converged it fails, or warns if
 * the deck allows that or it is excused. */
void report_outcome(step *self, krylov_system *system, const krylov_report *report,
                    bool is_excused);
