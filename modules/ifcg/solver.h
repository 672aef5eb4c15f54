/* The state of a solve. The functions that take it are collective, and need a recurrence that has
 * not halted. */
#pragma once

#include "ifcg/problem.h"
#include "ifcg/sweeps.h"

typedef struct {
    const ifcg_settings *settings;
    context *run;
    const double *b;
    double *x;

    ifcg_variant variant; /* the one in use now */
    scaled_matrix *a;
    preconditioner *m;
    vectors v;
    double *anchor; /* the residual at d = 0 */
    buffer storage, unscale, tile_sums;

    /* Residuals are held in units of b's greatest element, so that no square leaves the range. */
    double unit, b_norm, scaled_b_norm;

    /* The iteration's r is the scaled residual times `zoom`, and its estimate of the relative
     * residual is a norm over `norm_unit`. Those are 1 and b_norm until it watches the scaled one.
     */
    bool watches_scaled;
    double zoom, norm_unit;

    bool is_floating, is_singular;
    double imbalance;  /* of a floating system: |sum of b| / sum of |b| */
    buffer balanced_b; /* b less its mean, which then stands for b */

    buffer scalars;        /* one recurrence */
    buffer window_history; /* double [fuse] */
    double shared_sums[SUM_COUNT];
    reduction reductions[ALL_SUMS + 1]; /* by sum_set */
} solver;

void solver_free(solver *s);

static inline recurrence *scalars_on_host(solver *s) { return on_host(&s->scalars, UPDATE); }
static inline recurrence *scalars_on_device(solver *s) { return on_device(&s->scalars, UPDATE); }

/* (x, y) for two of the solver's vectors. */
double inner_product(solver *s, const double *x, const double *y);

/* y = S A S x and y = M^-1 x, unless the recurrence has halted. They leave the host's scalars
 * valid. */
void solver_multiply(solver *s, const double *x, double *y);
void solver_precondition(solver *s, const double *x, double *y);
