/* The state of a solve, and the parts that work on it. */
#pragma once

#include "data/record.h"
#include "ifcg/ifcg.h"
#include "ifcg/preconditioner.h"
#include "ifcg/sweeps.h"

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
    double unit, b_norm;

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

/* residual.c. All are collective, and need a recurrence that has not halted. */

/* (x, y) for two of the solver's vectors. */
double inner_product(solver *s, const double *x, const double *y);

/* Moves d into x. */
void absorb_gain(solver *s);

/* The same into any vector, and with d left as it is unless it `clears`. */
void add_gain(solver *s, double *sum, bool clears);

/* Relative to |b|: the norm of b - A x, and that of the rounding error in computing it. */
typedef struct {
    double norm, rounding;
} residual_size;

/* Leaves b - A x in n, and uses w as scratch. */
residual_size true_residual(solver *s);

/* Continues from the residual that true_residual() left, along p or with no direction. */
void restart(solver *s, bool keep_direction);

/* Computes r, u, w, s, q and z afresh from d and p. */
void replace_residual(solver *s);

/* After a lost curvature: whether an explicit (p, A p) shows A not to be positive definite. */
bool confirm_indefinite(solver *s);

/* state.c: what a stopped solve needs in order to go on. */
void save_solver(solver *s, const ifcg_report *report);
bool restore_solver(solver *s, ifcg_report *report);
