/* What a solve is given, and what it reports. */
#pragma once

#include "data/context.h"
#include "precondition/preconditioner.h"

typedef enum { IFCG1, IFCG2, CLASSIC_CG } ifcg_variant;
typedef enum { CONVERGED, MAX_ITERATIONS, STAGNATED, INDEFINITE } ifcg_reason;

typedef struct {
    ifcg_variant variant;
    preconditioner_settings preconditioner;
    double tolerance;
    int64_t max_iterations, fuse;
} ifcg_settings;

/* A matrix, and what a solve builds from it. Later solves with the same preconditioner use that as
 * it is. It must stay where it is. */
typedef struct {
    sparse *matrix;
    bool is_built;
    scaled_matrix a;
    preconditioner m;
} ifcg_system;

static inline void ifcg_system_free(ifcg_system *of)
{
    scaled_matrix_free(&of->a);
    preconditioner_free(&of->m);
    *of = (ifcg_system){0};
}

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

static inline void ifcg_report_free(ifcg_report *report) { list_free(&report->history); }
