#include "ifcg/solver.h"

void solver_free(solver *s)
{
    FREE_BUFFERS(&s->storage, &s->unscale, &s->tile_sums, &s->scalars, &s->window_history,
                 &s->balanced_b);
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
