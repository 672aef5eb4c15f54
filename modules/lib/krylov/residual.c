/* The iteration solves R A S d = anchor, and x = x0 + S d in the units of solver.h. A replacement
 * moves d into x and starts d again from 0, so the rounding of r = anchor - A d scales with the
 * small d and not with x. That is what lets it be repeated without harm to convergence. */
#include "krylov/residual.h"

#include "krylov/verification.h"

void add_gain(solver *s, double *sum, int64_t stride, bool clears)
{
    const double *scale = on_device(&s->a->scale, READ);
    const double unit = s->unit / s->zoom, root = sqrt(s->a->greatest_diagonal);
    const int64_t rows = s->a->rows;
    double *x = s->x, *d = s->v.d;
    FOR_EACH(i, rows) {
        sum[i * stride] = x[i] + unit * (scale[i] / root * d[i]);
        if (clears) d[i] = 0;
    }
}

void absorb_gain(solver *s) { add_gain(s, s->x, 1, true); }

/* A new r is not quite orthogonal to the last p, nor would the next p be conjugate to it, and CG's
 * short recurrence never repairs either. So minimize along p once more, and return (p, A p). */
static double finish_line_search(solver *s)
{
    const vectors v = s->v;
    solver_multiply(s, v.p, v.s);
    const double curvature = inner_product(s, v.p, v.s), slope = inner_product(s, v.p, v.r);
    scalars_on_host(s)->alpha = curvature > 0 ? slope / curvature : 0;
    sweep_classic(v, scalars_on_device(s));
    return curvature;
}

/* Sets the last gamma and alpha to those that give beta = -(u, A p) / (p, A p). */
static void make_conjugate(solver *s, double curvature)
{
    const double gamma = inner_product(s, s->v.r, s->v.u);
    const double beta = -inner_product(s, s->v.u, s->v.s) / curvature;
    recurrence *c = scalars_on_host(s);
    c->last_gamma = curvature > 0 && beta > 0 ? gamma / beta : 0;
    c->alpha = c->last_gamma / curvature;
}

/* From r and p to the other vectors and the sums. */
static void derive(solver *s, bool keep_direction)
{
    const vectors v = s->v;
    recurrence *c = scalars_on_host(s);
    /* In exact arithmetic CG ends within n iterations. From there on it is rounding that holds the
     * solve back, and the classic recurrences make less of it. */
    if (c->iteration >= s->a->source->rows) s->method = CLASSIC_CG;
    const bool pipelined = c->is_pipelined = s->method != CLASSIC_CG;
    c->gap = (drift){.p_squared = keep_direction ? c->gap.p_squared : 0};
    c->last_gamma = 0;

    const double curvature = keep_direction ? finish_line_search(s) : 0;
    s->lacks_u = !pipelined && !keep_direction && v.u != v.r;
    if (!s->lacks_u) solver_precondition(s, v.r, v.u);
    if (keep_direction) make_conjugate(s, curvature);
    c = scalars_on_device(s);
    if (!s->lacks_u) sweep_product(v, c, GAMMA, v.r, v.u);
    sweep_product(v, c, NORM, v.r, v.r);
    if (!pipelined) return;
    solver_multiply(s, v.u, v.w);
    sweep_product(v, c, DELTA, v.w, v.u);
    if (!keep_direction) return;
    solver_precondition(s, v.s, v.q);
    solver_multiply(s, v.q, v.z);
}

void restart(solver *s, bool keep_direction)
{
    if (s->watches_scaled) steer_by_both_norms(s);
    const vectors v = s->v;
    const double *scale = s->a->tiled.options.row_scale, root = sqrt(s->a->greatest_diagonal);
    const double zoom = s->zoom;
    const int64_t rows = s->a->rows;
    double *anchor = s->anchor;
    FOR_EACH(i, rows) anchor[i] = v.r[i] = v.n[i] * (scale[i] * root) * zoom;
    s->is_new = true;
    if (is_conjugate_gradients(s->method)) derive(s, keep_direction);
}

void replace_residual(solver *s)
{
    const vectors v = s->v;
    const int64_t rows = s->a->rows;
    double *anchor = s->anchor;
    solver_multiply(s, v.d, v.n);
    FOR_EACH(i, rows) v.r[i] = anchor[i] -= v.n[i];
    absorb_gain(s);
    derive(s, true);
}

bool confirm_indefinite(solver *s)
{
    const recurrence *c = scalars_on_device(s);
    /* The other variants form p before they meet its curvature. */
    if (s->method == IFCG1) sweep_directions(s->v, c, false);
    solver_multiply(s, s->v.p, s->v.s);
    return inner_product(s, s->v.p, s->v.s) <= 0 && inner_product(s, s->v.p, s->v.p) > 0;
}
