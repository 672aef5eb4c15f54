#include "ifcg/setup.h"

#include "ifcg/floating.h"
#include "ifcg/verification.h"

#include "data/dense.h"

/* Without a preconditioner beyond the scaling, the last three are other names for earlier ones. */
static void place_vectors(solver *s)
{
    vectors *v = &s->v;
    double **const all[] = {&v->d, &s->anchor, &v->r, &v->w, &v->p, &v->s,
                            &v->z, &v->n,      &v->u, &v->q, &v->m};
    const vector_block block =
        tiled_vectors(&s->a->tiled, COUNT_OF(all) - (s->m->built ? 0 : 3), &s->storage);
    for (int i = 0; block.first && i < block.count; i++) *all[i] = vector_at(block, i);
    if (!v->u) {
        v->u = v->r;
        v->q = v->s;
        v->m = v->w;
    }
    v->tiles = s->a->tiled.tiles;
    s->tile_sums = buffer_zeroed(v->tiles * SUM_COUNT, sizeof(double));
    v->tile_sums = on_device(&s->tile_sums, UPDATE);
}

/* The scaled residual is S r times the root of the greatest diagonal entry, so these weights are at
 * most 1. They only steer when the true residual is computed, so float32 is enough. */
static void weigh_rows(solver *s)
{
    s->unscale = buffer_zeroed(s->a->tiled.tiles * TILE_ROWS, sizeof(float));
    float *weights = on_device(&s->unscale, UPDATE);
    const double *scale = on_device(&s->a->scale, READ), root = sqrt(s->a->greatest_diagonal);
    const int64_t rows = s->a->rows;
    if (s->a->has_positive_diagonal)
        FOR_EACH(i, rows) weights[i] = (float)(1 / (scale[i] * root));
    s->v.unscale = weights;
}

static void measure_b(solver *s)
{
    const extremes found = find_extremes(s->b, FLOAT64, s->a->rows, NAN);
    if (found.others)
        fail(BAD_INPUT, "the right-hand side is not finite in %s",
             counted(found.others, "place").text);
    s->unit = fmax(-found.least, found.greatest);
    if (!all_ok() || s->unit == 0) return;
    s->is_floating = s->a->has_positive_diagonal && is_floating(s->a->source);
    s->is_singular = s->is_floating && !balance_load(s);
    const double *b = s->b, unit = s->unit;
    double *n = s->v.n;
    const int64_t rows = s->a->rows;
    FOR_EACH(i, rows) n[i] = b[i] / unit;
    s->zoom = 1;
    s->norm_unit = s->b_norm = sqrt(inner_product(s, n, n));
    s->scaled_b_norm = scaled_norm(s, n);
}

static bool build_system(ifcg_system *system, const preconditioner_settings *settings,
                         timers *clock)
{
    const bool unit_diagonal = preconditioner_method_of(settings->kind)->wants_unit_diagonal;
    if (!scaled_matrix_build(&system->a, system->matrix, unit_diagonal, 1)) return false;
    const char *phase = timers_enter(clock, "preconditioner");
    if (system->a.has_positive_diagonal) preconditioner_build(&system->m, &system->a, settings);
    timers_enter(clock, phase);
    return system->is_built = all_ok();
}

bool solver_prepare(solver *s, ifcg_system *system)
{
    const ifcg_settings *settings = s->settings;
    if (!system->is_built && !build_system(system, &settings->preconditioner, &s->run->timers))
        return false;
    s->a = &system->a;
    s->m = &system->m;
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
    measure_b(s);
    return all_ok();
}
