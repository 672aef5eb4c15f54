#include "krylov/solver.h"

#include "core/sum.h"

void solver_batch_free(solver_batch *of)
{
    FOR_ALL(s, of->columns, of->count) {
        FREE_BUFFERS(&s->own_b, &s->own_x, &s->own_guess, &s->unscale, &s->tile_sums, &s->scalars,
                     &s->window_history, &s->balanced_b, &s->best.copy);
        krylov_report_free(&s->report);
    }
    FREE_BUFFERS(&of->storage, &of->tile_sums, &of->totals, &of->weights, &of->basis,
                 &of->hessenberg);
}

double inner_product(solver *s, const double *x, const double *y)
{
    recurrence *c = scalars_on_device(s);
    sweep_product(s->v, c, DELTA, x, y);
    total_sums(s->v, c, NO_SUMS, NULL);
    return comm_sum_real(scalars_on_host(s)->sums[DELTA]);
}

static const int64_t *halt_on_device(solver *s)
{
    return &((const recurrence *)on_device(&s->scalars, READ))->halt;
}

void solver_multiply(solver *s, const double *x, double *y)
{
    tiled_multiply(&s->a->tiled, one_vector(x), one_vector(y), NULL, halt_on_device(s));
}

void solver_precondition(solver *s, const double *x, double *y)
{
    preconditioner_apply(s->m, s->a, one_vector(x), one_vector(y), halt_on_device(s));
}

/* The host of a GPU does not know that conjugate gradients have halted. */
static const int64_t *halt_of(solver_group g)
{
    return g.count == 1 && is_conjugate_gradients(g.first->method) ? halt_on_device(g.first) : NULL;
}

void group_multiply(solver_group g, vector_block x, vector_block y)
{
    tiled_multiply(&g.first->a->tiled, x, y, NULL, halt_of(g));
}

void group_precondition(solver_group g, vector_block x, vector_block y)
{
    preconditioner_apply(g.first->m, g.first->a, x, y, halt_of(g));
}

void reserve_sums(solver_batch *batch, int64_t sums, int64_t tiles)
{
    batch->tile_sums = buffer_zeroed(sums * tiles, sizeof(double));
    batch->totals = buffer_zeroed(sums, sizeof(double));
    on_host(&batch->totals, WRITE);
}

const double *total_on_host(solver_batch *batch, int64_t sums, int64_t tiles)
{
    const double *partial = on_device(&batch->tile_sums, READ);
    double *on_the_device = on_device(&batch->totals, WRITE);
    FOR_TILES(sum, sums) {
        double terms[1][TILE_LANES];
        tile_total(partial + sum * tiles, tiles, 1, terms, on_the_device + sum);
    }
    double *totals = buffer_front_to_host(&batch->totals, sums);
    for (int64_t i = 0; failed() && i < sums; i++) totals[i] = NAN;
    const char *phase =
        timers_enter(&batch->columns->run->timers, comm_size() > 1 ? "wait" : "iterate");
    comm_sum_reals(totals, sums);
    timers_enter(&batch->columns->run->timers, phase);
    return totals;
}

bool goes_on_from(solver *s, double norm)
{
    recurrence *c = scalars_on_host(s);
    if (!c->halt) weigh_norm(c, norm, on_host(&s->window_history, UPDATE));
    if (!c->halt && !isfinite(norm)) c->halt = BROKEN_DOWN;
    return !c->halt;
}
