#include "ifcg/solver.h"

#include "data/dense.h"

/* One allocation holds every vector, with a shared margin of zeros between neighbours. */
static void place_vectors(solver *s)
{
    vectors *v = &s->v;
    double **const all[] = {&v->d, &s->anchor, &v->r, &v->w, &v->p, &v->s,
                            &v->z, &v->n,      &v->u, &v->q, &v->m, &s->m.scratch};
    const ifcg_preconditioner kind = s->settings->preconditioner;
    const int count = COUNT_OF(all) - (kind == CHEBYSHEV ? 0 : kind == BLOCK_JACOBI ? 1 : 4);
    const int64_t margin = vector_margin(&s->a);
    const int64_t stride = staggered(s->a.tiles * TILE_ROWS + margin);
    s->storage = buffer_zeroed(margin + count * stride, sizeof(double));
    double *first = on_device(&s->storage, UPDATE);
    for (int i = 0; first && i < count; i++) *all[i] = first + margin + i * stride;
    if (!v->u) {
        v->u = v->r;
        v->q = v->s;
        v->m = v->w;
    }
    v->tiles = s->a.tiles;
    s->tile_sums = buffer_zeroed(v->tiles * SUM_COUNT, sizeof(double));
    v->tile_sums = on_device(&s->tile_sums, UPDATE);
}

/* The scaled residual is S r times the root of the greatest diagonal entry, so these weights are at
 * most 1. They only steer when the true residual is computed, so float32 is enough. */
static void weigh_rows(solver *s)
{
    s->unscale = buffer_zeroed(s->a.tiles * TILE_ROWS, sizeof(float));
    float *weights = on_device(&s->unscale, UPDATE);
    const double *scale = on_device(&s->a.scale, READ), root = sqrt(s->a.greatest_diagonal);
    const int64_t rows = s->a.rows;
    if (s->a.has_positive_diagonal)
        FOR_EACH(i, rows) weights[i] = (float)(1 / (scale[i] * root));
    s->v.unscale = weights;
}

static void measure_b(solver *s)
{
    const extremes found = find_extremes(s->b, FLOAT64, s->a.rows, NAN);
    if (found.others)
        fail(BAD_INPUT, "the right-hand side is not finite in %s",
             counted(found.others, "place").text);
    s->unit = fmax(-found.least, found.greatest);
    if (!all_ok() || s->unit == 0) return;
    s->is_floating = s->a.has_positive_diagonal && is_floating(s->a.source);
    s->is_singular = s->is_floating && !balance_load(s);
    const double *b = s->b, unit = s->unit;
    double *n = s->v.n;
    const int64_t rows = s->a.rows;
    FOR_EACH(i, rows) n[i] = b[i] / unit;
    s->zoom = 1;
    s->norm_unit = s->b_norm = sqrt(inner_product(s, n, n));
    s->scaled_b_norm = scaled_norm(s, n);
}

bool solver_prepare(solver *s, sparse *matrix)
{
    const ifcg_settings *settings = s->settings;
    if (!scaled_matrix_build(&s->a, matrix, settings->preconditioner != NO_PRECONDITIONER))
        return false;
    place_vectors(s);
    weigh_rows(s);

    /* Both sides get their memory now, so that an iteration cannot fail. */
    s->window_history = buffer_zeroed(settings->fuse, sizeof(double));
    s->scalars = buffer_zeroed(1, sizeof(recurrence));
    on_host(&s->window_history, READ);
    recurrence *c = scalars_on_host(s);
    if (!all_ok()) return false;
    c->limit = settings->max_iterations;
    s->variant = settings->variant;

    timers_enter(&s->run->timers, PHASE_PRECONDITIONER);
    if (s->a.has_positive_diagonal)
        preconditioner_build(&s->m, &s->a, settings, (double *[]){s->v.n, s->v.w});
    timers_enter(&s->run->timers, PHASE_SETUP);
    measure_b(s);
    return all_ok();
}

void solver_free(solver *s)
{
    scaled_matrix_free(&s->a);
    preconditioner_free(&s->m);
    FREE_BUFFERS(&s->storage, &s->unscale, &s->tile_sums, &s->scalars, &s->window_history,
                 &s->balanced_b);
}
