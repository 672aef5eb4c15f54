/* BiCGStab (van der Vorst, 1992), preconditioned on the right. The next rho and the norm follow
 * from sums that omega needs anyway, so an iteration has two reductions. Norms are of unscaled
 * residuals.
 *
 * Of the solver's vectors, z is the shadow residual, s is A M^-1 p, and n is A M^-1 r. */
#include "krylov/methods.h"

#include "core/sum.h"

/* (n, r), (n, n), (r, r) and (z, n) at half a step. */
enum { N_R, N_N, R_R, Z_N, HALF_STEP_SUMS };

void prepare_bicgstab(solver_batch *batch)
{
    reserve_sums(batch, HALF_STEP_SUMS * batch->count, batch->columns->v.tiles);
}

static double *sums_of(solver_group g, const solver *s, int64_t each)
{
    return (double *)on_device(&g.batch->tile_sums, WRITE) + (s - g.first) * each * s->v.tiles;
}

/* z = the weighted r, so that (z, r) is the squared norm, and p = r. */
static void take_directions(vectors v)
{
    FOR_EACH(i, v.tiles * TILE_ROWS) {
        v.z[i] = v.r[i] * v.unscale[i] * v.unscale[i];
        v.p[i] = v.r[i];
    }
}

static void sum_shadow_times(vectors v, const double *x, double *sums)
{
    FOR_TILES(tile, v.tiles) {
        double terms[1][TILE_LANES];
        FOR_LANES(lane, TILE_ROWS)
            terms[0][lane] = v.z[tile * TILE_ROWS + lane] * x[tile * TILE_ROWS + lane];
        tile_sums(terms, 1, sums + tile);
    }
}

static void take_half_step(vectors v, double alpha)
{
    FOR_EACH(i, v.tiles * TILE_ROWS) v.r[i] -= alpha * v.s[i];
}

static void sum_at_half_step(vectors v, double *sums)
{
    FOR_TILES(tile, v.tiles) {
        double terms[HALF_STEP_SUMS][TILE_LANES], own[HALF_STEP_SUMS];
        FOR_LANES(lane, TILE_ROWS) {
            const int64_t i = tile * TILE_ROWS + lane;
            const double n = v.unscale[i] * v.n[i], r = v.unscale[i] * v.r[i];
            terms[N_R][lane] = n * r;
            terms[N_N][lane] = n * n;
            terms[R_R][lane] = r * r;
            terms[Z_N][lane] = v.z[i] * v.n[i];
        }
        tile_sums(terms, HALF_STEP_SUMS, own);
        FOR_LANES(j, HALF_STEP_SUMS) sums[j * v.tiles + tile] = own[j];
    }
}

/* With no preconditioner, `preconditioned_p` is p, and u is r. */
static void finish_step(vectors v, const double *preconditioned_p, double alpha, double omega,
                        double beta)
{
    FOR_EACH(i, v.tiles * TILE_ROWS) {
        v.d[i] += alpha * preconditioned_p[i] + omega * v.u[i];
        const double r = v.r[i] -= omega * v.n[i];
        v.p[i] = r + beta * (v.p[i] - omega * v.s[i]);
    }
}

static double *preconditioned_p(const solver *s) { return s->m->built ? s->v.m : s->v.p; }

/* The recurrence keeps rho = (z, r) as its gamma. */
static void start_new_columns(solver_group g)
{
    FOR_ALL(s, g.first, g.count) {
        if (!s->is_new || scalars_on_host(s)->halt) continue;
        s->is_new = false;
        take_directions(s->v);
        const double squared_norm = inner_product(s, s->v.z, s->v.r);
        scalars_on_host(s)->sums[GAMMA] = scalars_on_host(s)->sums[NORM] = squared_norm;
    }
}

/* (z, r) is 0 at half a step, so the next rho is -omega (z, n). */
static void finish_column(solver *s, const double *sums)
{
    recurrence *c = scalars_on_host(s);
    const double omega = sums[N_N] > 0 ? sums[N_R] / sums[N_N] : 0, rho = -omega * sums[Z_N];
    const double beta = -sums[Z_N] / c->sums[GAMMA] * c->alpha;
    if (!isfinite(omega + beta + sums[R_R] + sums[N_N])) {
        c->halt = BROKEN_DOWN;
        return;
    }
    finish_step(s->v, preconditioned_p(s), c->alpha, omega, beta);
    c->sums[GAMMA] = rho;
    c->sums[NORM] = fmax(sums[R_R] - omega * sums[N_R], DBL_EPSILON * sums[R_R]);
    c->iteration++;
}

static bool bicgstab(solver_group g)
{
    const vectors v = g.first->v;
    bool goes_on = false;
    FOR_ALL(s, g.first, g.count) goes_on |= goes_on_from(s, sqrt(scalars_on_host(s)->sums[NORM]));
    if (!goes_on) return false;

    group_precondition(g, block_of(g, v.p), block_of(g, preconditioned_p(g.first)));
    group_multiply(g, block_of(g, preconditioned_p(g.first)), block_of(g, v.s));
    FOR_ALL(s, g.first, g.count) sum_shadow_times(s->v, s->v.s, sums_of(g, s, 1));
    const double *totals = total_on_host(g.batch, g.count, v.tiles);
    FOR_ALL(s, g.first, g.count) {
        recurrence *c = scalars_on_host(s);
        c->alpha = c->sums[GAMMA] / totals[s - g.first];
        if (!c->halt && !isnormal(c->alpha)) c->halt = BROKEN_DOWN;
        if (!c->halt) take_half_step(s->v, c->alpha);
    }

    group_precondition(g, block_of(g, v.r), block_of(g, v.u));
    group_multiply(g, block_of(g, v.u), block_of(g, v.n));
    FOR_ALL(s, g.first, g.count) sum_at_half_step(s->v, sums_of(g, s, HALF_STEP_SUMS));
    totals = total_on_host(g.batch, HALF_STEP_SUMS * g.count, v.tiles);
    FOR_ALL(s, g.first, g.count)
        if (!scalars_on_host(s)->halt) finish_column(s, totals + (s - g.first) * HALF_STEP_SUMS);
    return true;
}

void iterate_bicgstab(solver_group g)
{
    start_new_columns(g);
    for (int64_t left = window_length(g); left && bicgstab(g); left--) continue;
}
