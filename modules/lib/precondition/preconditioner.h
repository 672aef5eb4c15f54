/* M^-1 for the scaled matrix. Jacobi is the scaling itself, and leaves nothing to do here. */
#pragma once

#include "ifcg/ifcg.h"
#include "precondition/cholesky.h"

typedef struct {
    ifcg_preconditioner kind;
    int64_t degree;
    double spectrum_bound;
    double *scratch; /* for Chebyshev: one of the solver's vectors */
    block_cholesky factor;
} preconditioner;

/* Collective. `work` is two more of the solver's vectors. */
void preconditioner_build(preconditioner *made, scaled_matrix *a, const ifcg_settings *settings,
                          double *const work[2]);
void preconditioner_free(preconditioner *of);

/* Collective. y = M^-1 x, unless *halt is set on the device. */
void precondition(preconditioner *m, scaled_matrix *a, const double *x, double *y,
                  const int64_t *halt);
