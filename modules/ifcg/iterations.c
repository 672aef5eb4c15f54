/* One iteration of each variant. Each starts with the tiles' sums of the current residual. */
#include "ifcg/iterations.h"

static range sums_in(sum_set which)
{
    const int first = which & RESIDUAL_SUMS ? GAMMA : DELTA;
    return (range){first, (which & DELTA_SUM ? SUM_COUNT : DELTA) - first};
}

static void sums_begin(solver *s, sum_set which)
{
    if (comm_size() == 1) return;
    total_sums(s->v, scalars_on_device(s), NO_SUMS, NULL);
    const recurrence *c = on_host(&s->scalars, READ);
    const range part = sums_in(which);
    /* If this rank's device has failed, NaN halts the recurrence on every rank. */
    for (int64_t i = part.first; i < part.first + part.count; i++)
        s->shared_sums[i] = failed() ? NAN : c->sums[i];
    reduction_begin(&s->reductions[which], s->shared_sums + part.first, (int)part.count);
}

/* Returns false if the host knows that the recurrence has halted. It asks no GPU of one rank. */
static bool sums_end(solver *s, sum_set which)
{
    if (comm_size() == 1) {
        total_sums(s->v, scalars_on_device(s), which, on_device(&s->window_history, UPDATE));
        return !device_is_host() || !scalars_on_host(s)->halt;
    }
    timers_enter(&s->run->timers, "wait");
    reduction_end(&s->reductions[which]);
    timers_enter(&s->run->timers, "iterate");
    recurrence *c = scalars_on_host(s);
    /* Delta is weighed against the gamma of the reduction before it. */
    const range part = sums_in(which);
    for (int64_t i = 0; i < part.first + part.count; i++) c->sums[i] = s->shared_sums[i];
    weigh(c, which, on_host(&s->window_history, UPDATE));
    return !c->halt;
}

/* The kernels that only read the scalars leave the host's copy valid. */
static const recurrence *scalars(solver *s) { return on_device(&s->scalars, READ); }

/* m = M^-1 w,  n = A m: the work that hides the reductions. */
static void look_ahead(solver *s)
{
    solver_precondition(s, s->v.w, s->v.m);
    solver_multiply(s, s->v.m, s->v.n);
}

/* With no reduction to hide, the product joins the sweep, and an iteration is one pass. */
static bool ifcg1_in_one_pass(solver *s)
{
    vectors *v = &s->v;
    const tiled_view matrix = tiled_part(&s->a->tiled);
    if (!sums_end(s, ALL_SUMS)) return false;
    sweep_pipelined(*v, scalars(s), &matrix, true);
    v->m = v->n;
    v->n = v->w;
    v->w = v->m;
    return true;
}

static bool ifcg1(solver *s)
{
    sums_begin(s, ALL_SUMS);
    look_ahead(s);
    if (!sums_end(s, ALL_SUMS)) return false;
    sweep_pipelined(s->v, scalars(s), NULL, true);
    return true;
}

/* Gamma gives beta, so p and s are updated while delta is still on its way. */
static bool ifcg2(solver *s)
{
    sums_begin(s, RESIDUAL_SUMS);
    sums_begin(s, DELTA_SUM);
    look_ahead(s);
    sums_end(s, RESIDUAL_SUMS);
    sweep_directions(s->v, scalars(s), true);
    if (!sums_end(s, DELTA_SUM)) return false;
    sweep_pipelined(s->v, scalars(s), NULL, false);
    return true;
}

static bool classic_cg(solver *s)
{
    const vectors v = s->v;
    sums_begin(s, RESIDUAL_SUMS);
    if (!sums_end(s, RESIDUAL_SUMS)) return false;
    sweep_directions(v, scalars(s), false);
    solver_multiply(s, v.p, v.s);
    sweep_product(v, scalars(s), DELTA, v.p, v.s);
    sums_begin(s, DELTA_SUM);
    if (!sums_end(s, DELTA_SUM)) return false;
    sweep_classic(v, scalars(s));
    if (v.u == v.r) return true;
    solver_precondition(s, v.r, v.u);
    sweep_product(v, scalars(s), GAMMA, v.r, v.u);
    return true;
}

void run_window(solver *s)
{
    bool (*const variants[])(solver *) = {
        [IFCG1] = ifcg1, [IFCG2] = ifcg2, [CLASSIC_CG] = classic_cg};
    bool (*iterate)(solver *) = variants[s->variant];
    if (iterate == ifcg1 && comm_size() == 1 && s->v.u == s->v.r &&
        !s->a->tiled.long_rows.rows.count)
        iterate = ifcg1_in_one_pass;

    recurrence *c = scalars_on_host(s);
    c->window_start = c->iteration;
    /* A job can stop only between windows. */
    enum { LONGEST_WINDOW = 200 };
    const int64_t count =
        least(least(s->settings->fuse, LONGEST_WINDOW) - 1, c->limit - c->iteration) + 1;
    timers_enter(&s->run->timers, "iterate");
    for (int64_t k = 0; k < count && iterate(s); k++) continue;
}
