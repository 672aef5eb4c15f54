/* The scalars of an iteration, and the decisions made from them. For conjugate gradients on one
 * rank this runs inside a kernel, so that the host reads nothing back within a fuse window; on
 * several it runs on the host, where MPI delivers the sums. */
#pragma once

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* gamma = (r, u); the squared norm of the unscaled residual; delta = (w, u), or (p, A p) in
 * classic CG. */
enum { GAMMA, NORM, DELTA, SUM_COUNT };

/* Which sums a reduction carries: those of the residual, delta, or all three. */
typedef enum { NO_SUMS = 0, RESIDUAL_SUMS = 1, DELTA_SUM = 2, ALL_SUMS = 3 } sum_set;

/* Once it is set, kernels do nothing until the host has dealt with it. */
enum { RUNNING, TARGET_REACHED, LIMIT_REACHED, DRIFTED, BROKEN_DOWN, LOST_CURVATURE, FINISHED };

/* Estimates of how far rounding has carried each recurrence from its definition, after Cools et al.
 * (SIMAX 39, 2018). The norms that they need follow from the scalars, so they cost no sums. */
typedef struct {
    double r, s, w, z; /* the gaps to b - A x, A p, A u and A q */
    double p_squared;  /* (p, M p) */
} drift;

typedef struct {
    double sums[SUM_COUNT];
    double alpha, beta;
    double last_gamma;       /* 0 when there is no earlier direction */
    double target;           /* for the norm */
    double spectrum, lowest; /* the greatest and least Rayleigh quotients of M^-1 A so far */
    drift gap;
    int64_t iteration, limit, window_start, is_pipelined, halt;
} recurrence;

/* CG minimizes the error's energy norm, in which a change to r can weigh up to the root of the
 * condition number more than it does in r's own. One part in 10^6 there delays nothing. */
static inline bool has_drifted(const recurrence *c)
{
    return c->gap.r * sqrt(c->spectrum) > 1e-6 * sqrt(c->sums[GAMMA] * c->lowest);
}

static inline void weigh_norm(recurrence *c, double norm, double *window_history)
{
    window_history[c->iteration - c->window_start] = norm;
    if (norm <= c->target)
        c->halt = TARGET_REACHED;
    else if (c->iteration >= c->limit)
        c->halt = LIMIT_REACHED;
}

static inline void weigh_residual(recurrence *c, double *window_history)
{
    const double gamma = c->sums[GAMMA];
    weigh_norm(c, sqrt(c->sums[NORM]), window_history);
    if (c->halt) return;
    if (!(gamma > 0 && gamma <= DBL_MAX))
        c->halt = BROKEN_DOWN;
    else if (has_drifted(c))
        c->halt = DRIFTED;
    else
        c->beta = c->last_gamma > 0 ? gamma / c->last_gamma : 0;
}

static inline void track_drift(recurrence *c)
{
    const double gamma = c->sums[GAMMA], quotient = c->sums[DELTA] / gamma;
    c->spectrum = quotient > c->spectrum ? quotient : c->spectrum;
    const double rounding = DBL_EPSILON * c->spectrum, residual = sqrt(gamma);
    drift *gap = &c->gap;
    gap->p_squared = gamma + c->beta * c->beta * gap->p_squared;
    const double along_p = gamma / (c->alpha * gap->p_squared);
    c->lowest = c->lowest > 0 && c->lowest < along_p ? c->lowest : along_p;
    gap->z = c->beta * gap->z + rounding * c->spectrum * residual;
    gap->s = gap->w + c->beta * gap->s + rounding * sqrt(gap->p_squared);
    gap->r += c->alpha * gap->s;
    gap->w += c->alpha * gap->z + rounding * residual;
}

static inline void weigh_curvature(recurrence *c)
{
    const double gamma = c->sums[GAMMA];
    double curvature = c->sums[DELTA]; /* (p, A p) */
    if (c->is_pipelined && c->beta > 0) curvature -= c->beta * gamma / c->alpha;
    if (!(curvature > 0 && curvature <= DBL_MAX)) {
        c->halt = LOST_CURVATURE;
        return;
    }
    c->alpha = gamma / curvature;
    c->last_gamma = gamma;
    c->iteration++;
    if (c->is_pipelined) track_drift(c);
}

static inline void weigh(recurrence *c, sum_set which, double *window_history)
{
    if (!c->halt && (which & RESIDUAL_SUMS)) weigh_residual(c, window_history);
    if (!c->halt && (which & DELTA_SUM)) weigh_curvature(c);
}
