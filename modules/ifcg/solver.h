/* The state of a solve, and the parts that work on it. */
#pragma once

#include "data/record.h"
#include "ifcg/ifcg.h"
#include "ifcg/sweeps.h"
#include "precondition/preconditioner.h"

typedef struct {
    const ifcg_settings *settings;
    context *run;
    const double *b;
    double *x;

    ifcg_variant variant; /* the one in use now */
    scaled_matrix a;
    preconditioner m;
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

/* Collective. The solver needs its settings, context, b and x. Leaves b, in its unit, in n. */
bool solver_prepare(solver *s, sparse *matrix);
void solver_free(solver *s);

static inline recurrence *scalars_on_host(solver *s) { return on_host(&s->scalars, UPDATE); }
static inline recurrence *scalars_on_device(solver *s) { return on_device(&s->scalars, UPDATE); }

/* iterations.c: runs up to `fuse` iterations. */
void run_window(solver *s);

/* All that follow are collective, and need a recurrence that has not halted. */

/* residual.c */

/* (x, y) for two of the solver's vectors. */
double inner_product(solver *s, const double *x, const double *y);

/* Moves d into x. */
void absorb_gain(solver *s);

/* The same into any vector, and with d left as it is unless it `clears`. */
void add_gain(solver *s, double *sum, bool clears);

/* Continues from the residual that true_residual() left, along p or with no direction. */
void restart(solver *s, bool keep_direction);

/* Computes r, u, w, s, q and z afresh from d and p. */
void replace_residual(solver *s);

/* After a lost curvature: whether an explicit (p, A p) shows A not to be positive definite. */
bool confirm_indefinite(solver *s);

/* verification.c. All use r as scratch. */

/* Leaves b - A x in n, and uses w as scratch too. */
residual_size true_residual(solver *s);

/* |D^-1 x|, in some unit. */
double scaled_norm(solver *s, const double *x);

/* From the residual in n on, the estimate takes each row in the norm where it weighs more. */
void steer_by_both_norms(solver *s);

/* floating.c */
bool is_floating(sparse *matrix);
bool balance_load(solver *s); /* false if b is too far from a sum of 0 */
void centre_solution(solver *s);

/* state.c: what a stopped solve needs in order to go on. */
void save_solver(solver *s, const ifcg_report *report);
bool restore_solver(solver *s, ifcg_report *report);
