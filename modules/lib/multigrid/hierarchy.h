/* The levels of smoothed-aggregation multigrid (Vaněk, Mandel and Brezina, 1996), for a scaled
 * matrix with a unit diagonal. modules/ifcg/MULTIGRID.md gives the method. */
#pragma once

#include "multigrid/cycle_kernels.h"
#include "sparse/scaled_matrix.h"

/* What the matrix nearly annihilates, before it is scaled. */
typedef struct {
    int64_t node_rows, count;
    const double *vectors; /* [own rows][count], on the device; NULL for a constant in each of a
                              node's rows */
} near_null_space;

typedef struct {
    cycle_matrix a, p, r;   /* p comes from the next level, and r goes to it */
    double spectrum, bound; /* its greatest eigenvalue, as estimated and as proven */
    buffer inverse;         /* on the last level, if that is small: double [rows][rows] */
} multigrid_level;

enum { MOST_LEVELS = 24 };

typedef struct {
    multigrid_level levels[MOST_LEVELS];
    int count;
    bool is_symmetric;
    double operator_complexity; /* all levels' entries over the finest's */
} multigrid_hierarchy;

/* Collective, for a zeroed hierarchy. No node may be cut between two ranks. */
bool multigrid_hierarchy_build(multigrid_hierarchy *made, scaled_matrix *a,
                               near_null_space near_null);
void multigrid_hierarchy_free(multigrid_hierarchy *of);

/* A nonsymmetric level's eigenvalues are within y = bound - 1 of 1. Jacobi converges even for 1 +
 * iy if it is damped by less than this. */
static inline double stable_damping(const multigrid_level *of)
{
    return of->bound > 2 ? 2 / (1 + (of->bound - 1) * (of->bound - 1)) : 1;
}
