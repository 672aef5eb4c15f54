#include "krylov/setup.h"

#include "krylov/floating.h"
#include "krylov/methods.h"
#include "krylov/verification.h"

#include "data/dense.h"

/* Without a preconditioner beyond the scaling, u, q and m are other names for r, s and w. */
static void place_vectors(solver_batch *batch)
{
    const solver *first = batch->columns;
    const bool is_built = first->m->built,
               is_short = first->method == CLASSIC_CG || first->method == GMRES;
    const int64_t names = is_short ? 7 + is_built : 8 + 3 * is_built;
    const vector_block block =
        tiled_vectors(&first->a->tiled, names * batch->count, &batch->storage);
    batch->stride = block.stride;
    for (int64_t j = 0; j < batch->count; j++) {
        solver *s = &batch->columns[j];
        vectors *v = &s->v;
        double **const all[] = {&v->d, &s->anchor, &v->r, &v->w,
                                &v->p, &v->s,      &v->n, is_short ? &v->u : &v->z,
                                &v->u, &v->q,      &v->m};
        for (int i = 0; block.first && i < names; i++)
            *all[i] = vector_at(block, i * batch->count + j);
        if (!is_built) {
            v->u = v->r;
            v->q = v->s;
            v->m = v->w;
        }
        v->tiles = s->a->tiled.tiles;
        s->tile_sums = buffer_zeroed(v->tiles * SUM_COUNT, sizeof(double));
        v->tile_sums = on_device(&s->tile_sums, UPDATE);
    }
}

/* The scaled residual is S r times the root of the greatest diagonal entry, so these weights are at
 * most 1. They only steer when the true residual is computed, so float32 is enough. */
static void weigh_rows(solver *s)
{
    s->unscale = buffer_zeroed(s->a->tiled.tiles * TILE_ROWS, sizeof(float));
    float *weights = on_device(&s->unscale, UPDATE);
    const double *scale = on_device(&s->a->scale, READ), root = sqrt(s->a->greatest_diagonal);
    const int64_t rows = s->a->rows;
    if (is_stored(s->a))
        FOR_EACH(i, rows) weights[i] = scale[i] > 0 ? (float)(1 / (scale[i] * root)) : 0;
    s->v.unscale = weights;
}

static void balance_load(solver *s)
{
    const int64_t rows = s->a->rows;
    const double *b = s->b;
    double *balanced = buffer_room(&s->balanced_b, rows, sizeof *balanced);
    FOR_EACH(i, rows) balanced[i] = b[i];
    s->report.imbalance = take_out_mean(s->a, balanced, 1);
    s->report.is_singular = s->report.imbalance > MOST_IMBALANCE;
    if (!s->report.is_singular) s->b = balanced;
}

static void measure_b(solver *s, bool floats)
{
    const extremes found = find_extremes(s->b, FLOAT64, s->a->rows, NAN);
    if (found.others)
        fail(BAD_INPUT, "the right-hand side is not finite in %s",
             counted(found.others, "place").text);
    s->unit = fmax(-found.least, found.greatest);
    if (!all_ok() || s->unit == 0) return;
    s->report.is_floating = floats;
    if (floats) balance_load(s);
    const double *b = s->b, unit = s->unit;
    double *n = s->v.n;
    const int64_t rows = s->a->rows;
    FOR_EACH(i, rows) n[i] = b[i] / unit;
    s->zoom = 1;
    s->norm_unit = s->b_norm = sqrt(inner_product(s, n, n));
    s->scaled_b_norm = scaled_norm(s, n);
}

bool prepare_batch(solver_batch *batch)
{
    const krylov_settings *settings = batch->columns->settings;
    scaled_matrix *a = batch->columns->a;
    place_vectors(batch);
    const bool floats = is_floating(a);
    FOR_ALL(s, batch->columns, batch->count) {
        weigh_rows(s);
        /* Both sides get their memory now, so that an iteration cannot fail. */
        s->window_history =
            buffer_zeroed(greatest(LONGEST_WINDOW, settings->restart) + 1, sizeof(double));
        s->scalars = buffer_zeroed(1, sizeof(recurrence));
        on_host(&s->window_history, READ);
        recurrence *c = scalars_on_host(s);
        if (!all_ok()) return false;
        c->limit = settings->max_iterations;
        measure_b(s, floats);
    }
    if (settings->method == GMRES) prepare_gmres(batch);
    if (settings->method == BICGSTAB) prepare_bicgstab(batch);
    return all_ok();
}
