/* The state of a solve. The functions that take it are collective, and need a recurrence that has
 * not halted. */
#pragma once

#include "krylov/problem.h"
#include "krylov/sweeps.h"

/* The best x whose true residual is known. */
typedef struct {
    const double *x; /* NULL for 0 */
    residual_size residual;
    buffer copy; /* empty while the best is the guess */
    int setbacks;
} best_so_far;

/* One right-hand side's. */
typedef struct {
    const krylov_settings *settings;
    context *run;
    const double *b;
    double *x;
    buffer own_b, own_x, own_guess; /* if it is one column of several */

    krylov_method method; /* the one in use now */
    scaled_matrix *a;
    preconditioner *m;
    vectors v;
    double *anchor; /* the residual at d = 0 */
    bool lacks_u;   /* classic CG has yet to precondition its r */
    bool is_new;    /* GMRES or BiCGStab has yet to start from r */
    buffer unscale, tile_sums;

    /* Residuals are held in units of b's greatest element, so that no square leaves the range. */
    double unit, b_norm, scaled_b_norm;

    /* The iteration's r is the scaled residual times `zoom`, and its estimate of the relative
     * residual is a norm over `norm_unit`. Those are 1 and b_norm until it watches the scaled one.
     */
    bool watches_scaled;
    double zoom, norm_unit;

    buffer balanced_b; /* of a floating system: b less its mean, which then stands for b */

    buffer scalars;        /* one recurrence */
    buffer window_history; /* double [the longest window + 1] */

    double target; /* for the estimate */
    best_so_far best;
    krylov_report report;
    bool is_finished;
} solver;

/* Right-hand sides that iterate in step, and share each product and reduction. Their vectors of one
 * name lie `stride` apart. One that has halted sits out, though products may still take it in. */
typedef struct {
    solver columns[MOST_COLUMNS];
    int64_t count, stride;
    buffer storage;

    double shared_sums[SUM_COUNT * MOST_COLUMNS];
    reduction reductions[ALL_SUMS + 1]; /* by sum_set */

    /* For the methods whose scalars are on the host. */
    buffer tile_sums, totals, weights;
    buffer basis, hessenberg;
    vector_block basis_vectors;
    int64_t cleared_steps; /* whose Z have their margins */
    bool has_narrow_basis;
} solver_batch;

/* Consecutive columns of a batch, with one method. */
typedef struct {
    solver_batch *batch;
    solver *first;
    int64_t count;
} solver_group;

/* From the first column's vector, all the group's of that name. */
static inline vector_block block_of(solver_group g, const double *vector)
{
    return (vector_block){(double *)vector, g.count, g.batch->stride};
}

/* Of the methods but GMRES, whose window is its cycle. A job can stop only between windows. */
enum { LONGEST_WINDOW = 200 };

void solver_batch_free(solver_batch *of);

static inline recurrence *scalars_on_host(solver *s) { return on_host(&s->scalars, UPDATE); }
static inline recurrence *scalars_on_device(solver *s) { return on_device(&s->scalars, UPDATE); }

/* (x, y) for two of the solver's vectors. */
double inner_product(solver *s, const double *x, const double *y);

/* y = R A S x and y = M^-1 x, unless the recurrence has halted. They leave the host's scalars
 * valid. */
void solver_multiply(solver *s, const double *x, double *y);
void solver_precondition(solver *s, const double *x, double *y);

/* The same for a group, whether or not it has halted. */
void group_multiply(solver_group g, vector_block x, vector_block y);
void group_precondition(solver_group g, vector_block x, vector_block y);

/* For the methods whose scalars are on the host. Kernels leave so many sums in the batch's
 * tile_sums, as [sum][tile]. This gives their totals over all ranks, or NaN after a failure. */
const double *total_on_host(solver_batch *batch, int64_t sums, int64_t tiles);

/* Makes room for that. */
void reserve_sums(solver_batch *batch, int64_t sums, int64_t tiles);

/* For those too: records the norm of the residual, and returns whether the column goes on. */
bool goes_on_from(solver *s, double norm);
