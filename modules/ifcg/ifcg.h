/* Iteration-fusing conjugate gradients (Zhuang and Casas, ICS 2017) for a sparse symmetric positive
 * definite system. README.md gives the method. */
#pragma once

#include "data/context.h"
#include "data/sparse.h"

typedef enum { IFCG1, IFCG2, CLASSIC_CG } ifcg_variant;
typedef enum { NO_PRECONDITIONER, JACOBI, BLOCK_JACOBI, CHEBYSHEV } ifcg_preconditioner;
typedef enum { CONVERGED, MAX_ITERATIONS, STAGNATED, INDEFINITE } ifcg_reason;

enum { PHASE_SETUP, PHASE_PRECONDITIONER, PHASE_ITERATE, PHASE_WAIT, PHASE_REPLACE, PHASE_VERIFY };

typedef struct {
    ifcg_variant variant;
    ifcg_preconditioner preconditioner;
    double tolerance;
    int64_t max_iterations, fuse;
    int64_t degree;     /* of the Chebyshev polynomial */
    int64_t block_rows; /* of block Jacobi; 0 suits them to the device */
} ifcg_settings;

/* Relative to b: the norm of a residual, and that of the rounding error in computing it. */
typedef struct {
    double norm, rounding;
} relative_norm;

/* Of b - A x, and of D^-1 (b - A x), with D the diagonal's magnitudes. */
typedef struct {
    relative_norm plain, scaled;
} residual_size;

typedef struct {
    ifcg_reason reason;
    int64_t iterations, resumed_from, replacements, restarts;
    int64_t bad_diagonal_row;      /* the first whose diagonal is not positive, or -1 */
    residual_size residual;        /* the true one, of the x returned */
    bool watched_scaled;           /* the scaled residual had to meet the tolerance too */
    bool is_floating, is_singular; /* the second: and b does not sum to 0 */
    double imbalance;              /* then: |sum of b| / sum of |b| */
    list history;                  /* double [iterations + 1] */
} ifcg_report;

void ifcg_report_free(ifcg_report *report);

/* Collective. The vectors are this rank's rows, on the device; a NULL guess is 0. Returns false on
 * failure, which includes a matrix that is not finite and symmetric. Not converging is no failure:
 * the report gives the reason, and x is the best that was found. */
bool ifcg_solve(sparse *matrix, const double *b, const double *guess, double *x,
                const ifcg_settings *settings, context *run, ifcg_report *report);
