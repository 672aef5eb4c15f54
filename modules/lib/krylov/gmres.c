/* Flexible GMRES (Saad, 1993), restarted. With Z_j = M^-1 V_j it builds A Z = V H, and minimizes
 * the unscaled residual.
 *
 * Classical Gram-Schmidt twice would read the basis four times. The second projection is
 * c - (V^T V) c, and V^T V is summed while each new vector is made, so twice is enough (Świrydowicz
 * et al., 2021). The vectors are not normalized; their lengths are kept.
 *
 * Reading V is most of the time, so it may be kept in float32 (Aliaga et al., 2023). A cycle can
 * then gain about 10^7 at most, but each starts from a fresh residual. */
#include "krylov/methods.h"

#include "krylov/basis_sweeps.h"

/* A cycle that gains less has stalled. */
static const double LEAST_CYCLE_GAIN = 1e-3;

static const double MOST_SURPRISE = 1.05;

/* One column's scalars, for a cycle of m steps. */
typedef struct {
    int64_t order;    /* m + 1 */
    double *triangle; /* [order][order]: by columns, H after the rotations */
    double *gram;     /* [order][order]: the cosines between the basis's vectors */
    double *lengths, *cosines, *sines, *residual, *projection; /* [order] */
} arnoldi;

static int64_t cycle_length(const solver *s)
{
    return least(s->settings->restart, s->a->source->rows);
}
static int64_t arnoldi_words(int64_t order) { return order * (2 * order + 5); }

static arnoldi arnoldi_of(solver_batch *batch, const solver *s)
{
    const int64_t order = cycle_length(s) + 1;
    double *first = (double *)on_host(&batch->hessenberg, UPDATE) +
                    (s - batch->columns) * arnoldi_words(order),
           *lists = first + 2 * order * order;
    return (arnoldi){order,
                     first,
                     first + order * order,
                     lists,
                     lists + order,
                     lists + 2 * order,
                     lists + 3 * order,
                     lists + 4 * order};
}

/* Only a cycle in float32 is not quite linear. Any other preconditioner is applied once more to V
 * y. */
static bool keeps_z(const solver_batch *batch) { return batch->columns->m->method->is_costly; }

/* Each step has all columns' V, and then any Z. */
static int64_t vectors_a_step(const solver_batch *batch)
{
    return batch->count * (1 + keeps_z(batch));
}

void prepare_gmres(solver_batch *batch)
{
    const solver *s = batch->columns;
    const int64_t order = cycle_length(s) + 1;
    /* A small basis stays in the cache anyway, and a long or strong cycle would gain too much. */
    enum { FEWEST_ROWS = 20000, LONGEST_CYCLE = 60 };
    batch->has_narrow_basis =
        s->a->source->rows >= FEWEST_ROWS && order <= LONGEST_CYCLE + 1 && !keeps_z(batch);
    reserve_sums(batch, order * batch->count, stretches_of(&s->v));
    batch->basis_vectors =
        tiled_vector_room(&s->a->tiled, order * vectors_a_step(batch), &batch->basis);
    batch->hessenberg = buffer_of(batch->count * arnoldi_words(order), sizeof(double));
    batch->weights = buffer_zeroed(batch->count * order, sizeof(double));
    on_host(&batch->hessenberg, WRITE);
    on_host(&batch->weights, READ);
}

static const basis_sweeps *sweeps_of(const solver_batch *batch)
{
    return batch->has_narrow_basis ? &float_basis_sweeps : &double_basis_sweeps;
}

static vector_block basis_of(const solver_batch *batch, const solver *s, int64_t count)
{
    const vector_block all = batch->basis_vectors;
    return (vector_block){vector_at(all, s - batch->columns), count,
                          vectors_a_step(batch) * all.stride};
}

static vector_block directions_of(const solver_batch *batch, const solver *s, int64_t count)
{
    const vector_block v = basis_of(batch, s, count);
    return (vector_block){v.first + batch->count * batch->stride, count, v.stride};
}

/* The group's M^-1 V_j, from the copy in w. */
static vector_block precondition_step(solver_group g, int64_t j)
{
    solver_batch *batch = g.batch;
    const vector_block copies = block_of(g, g.first->v.w);
    if (keeps_z(batch) && j == batch->cleared_steps)
        clear_margins(&g.first->a->tiled,
                      (vector_block){vector_at(directions_of(batch, batch->columns, 0),
                                               batch->cleared_steps++),
                                     batch->count, batch->stride});
    if (!g.first->m->built) return copies;
    const vector_block z =
        block_of(g, keeps_z(batch) ? vector_at(directions_of(batch, g.first, 0), j) : g.first->v.u);
    group_precondition(g, copies, z);
    return z;
}

static double *weights_on_host(solver_group g, const solver *s)
{
    return (double *)on_host(&g.batch->weights, WRITE) + (s - g.first) * (cycle_length(s) + 1);
}

static const double *weights_on_device(solver_group g, const solver *s)
{
    return (double *)on_device(&g.batch->weights, READ) + (s - g.first) * (cycle_length(s) + 1);
}

static double *sums_of(solver_group g, const solver *s, int64_t each)
{
    return (double *)on_device(&g.batch->tile_sums, WRITE) +
           (s - g.first) * each * stretches_of(&s->v);
}

/* From w's products with V_0 .. V_j: column j of H, and the weights that make V_j+1. */
static void orthogonalize(arnoldi h, int64_t j, const double *products, double *weights)
{
    for (int64_t i = 0; i <= j; i++) h.projection[i] = products[i] / h.lengths[i] / h.lengths[j];
    for (int64_t i = 0; i <= j; i++) {
        double twice = h.projection[i];
        for (int64_t k = 0; k <= j; k++)
            if (k != i) twice -= h.gram[i * h.order + k] * h.projection[k];
        h.triangle[j * h.order + i] = twice;
        weights[i] = -twice / h.lengths[i];
    }
    weights[j + 1] = 1 / h.lengths[j];
}

static void record_vector(arnoldi h, int64_t j, const double *products)
{
    h.lengths[j] = sqrt(products[j]);
    for (int64_t i = 0; i < j; i++)
        h.gram[i * h.order + j] = h.gram[j * h.order + i] =
            products[i] / h.lengths[i] / h.lengths[j];
}

/* Givens rotations keep H triangular. Returns false if column j is of no use. */
static bool rotate(arnoldi h, int64_t j)
{
    double *column = h.triangle + j * h.order;
    for (int64_t i = 0; i < j; i++) {
        const double upper = h.cosines[i] * column[i] + h.sines[i] * column[i + 1];
        column[i + 1] = h.cosines[i] * column[i + 1] - h.sines[i] * column[i];
        column[i] = upper;
    }
    const double pivot = hypot(column[j], h.lengths[j + 1]);
    if (!isnormal(pivot)) return false;
    h.cosines[j] = column[j] / pivot;
    h.sines[j] = h.lengths[j + 1] / pivot;
    column[j] = pivot;
    h.residual[j + 1] = -h.sines[j] * h.residual[j];
    h.residual[j] *= h.cosines[j];
    return true;
}

/* V_j = the weighted sum, for all columns, with its sums. V_0 is made from r. */
static const double *make_vectors(solver_group g, int64_t j)
{
    FOR_ALL(s, g.first, g.count)
        sweeps_of(g.batch)->extend(s->v, basis_of(g.batch, s, j), j ? s->v.n : s->v.r,
                                   weights_on_device(g, s), sums_of(g, s, j + 1));
    return total_on_host(g.batch, (j + 1) * g.count, stretches_of(&g.first->v));
}

/* The recurrence keeps the norm that the last cycle promised, which V_0 is measured in. Once that
 * has not been kept, V stays in float64. */
static bool start_cycle(solver_group g)
{
    FOR_ALL(s, g.first, g.count) {
        recurrence *c = scalars_on_host(s);
        if (s->is_new) c->sums[NORM] = s->report.residual.plain.norm * s->norm_unit;
        if (!isnormal(c->sums[NORM])) c->sums[NORM] = 1;
        *weights_on_host(g, s) = 1 / c->sums[NORM];
        g.batch->has_narrow_basis &= !s->report.restarts && !s->watches_scaled;
    }
    const double *totals = make_vectors(g, 0);
    bool is_misled = false, goes_on = false;
    FOR_ALL(s, g.first, g.count) {
        is_misled |= !scalars_on_host(s)->halt && !s->is_new &&
                     !(sqrt(totals[s - g.first]) <= MOST_SURPRISE);
        s->is_new = false;
    }
    if (is_misled && g.batch->has_narrow_basis) {
        g.batch->has_narrow_basis = false;
        totals = make_vectors(g, 0);
    }
    FOR_ALL(s, g.first, g.count) {
        const arnoldi h = arnoldi_of(g.batch, s);
        double *norm = &scalars_on_host(s)->sums[NORM];
        record_vector(h, 0, totals + (s - g.first));
        goes_on |= goes_on_from(s, h.residual[0] = *norm *= h.lengths[0]);
    }
    return goes_on;
}

/* A column that has halted is carried along, but its scalars stay as they were. */
static bool take_step(solver_group g, int64_t j)
{
    group_multiply(g, precondition_step(g, j), block_of(g, g.first->v.n));
    FOR_ALL(s, g.first, g.count)
        sweeps_of(g.batch)->project(s->v, basis_of(g.batch, s, j + 1), s->v.n,
                                    sums_of(g, s, j + 1));
    const double *totals = total_on_host(g.batch, (j + 1) * g.count, stretches_of(&g.first->v));
    FOR_ALL(s, g.first, g.count)
        if (!scalars_on_host(s)->halt)
            orthogonalize(arnoldi_of(g.batch, s), j, totals + (s - g.first) * (j + 1),
                          weights_on_host(g, s));

    totals = make_vectors(g, j + 1);
    bool goes_on = false;
    FOR_ALL(s, g.first, g.count) {
        recurrence *c = scalars_on_host(s);
        const arnoldi h = arnoldi_of(g.batch, s);
        if (c->halt) continue;
        record_vector(h, j + 1, totals + (s - g.first) * (j + 2));
        if (!rotate(h, j)) {
            c->halt = BROKEN_DOWN;
            continue;
        }
        c->iteration++;
        const double norm = fabs(h.residual[j + 1]);
        if (goes_on_from(s, norm) && j + 2 == h.order &&
            norm > (1 - LEAST_CYCLE_GAIN) * c->sums[NORM])
            c->halt = BROKEN_DOWN;
        goes_on |= !c->halt;
    }
    return goes_on;
}

/* w = Z y or V y, where H y is the rotated residual. */
static void combine_cycle(solver_group g, solver *s)
{
    const arnoldi h = arnoldi_of(g.batch, s);
    const recurrence *c = scalars_on_host(s);
    const int64_t steps = c->iteration - c->window_start;
    const double promised = fabs(h.residual[steps]);
    double *weights = weights_on_host(g, s);
    for (int64_t j = steps - 1; j >= 0; j--) {
        const double y = h.residual[j] / h.triangle[j * h.order + j];
        for (int64_t i = 0; i < j; i++) h.residual[i] -= y * h.triangle[j * h.order + i];
        weights[j] = y / h.lengths[j];
    }
    sweeps_of(g.batch)->combine_into_w(
        s->v, (keeps_z(g.batch) ? directions_of : basis_of)(g.batch, s, steps),
        weights_on_device(g, s));
    scalars_on_host(s)->sums[NORM] = promised;
}

/* d += Z y */
static void gain_from_cycle(solver_group g)
{
    const bool lacks_m = g.first->m->built && !keeps_z(g.batch);
    FOR_ALL(s, g.first, g.count) combine_cycle(g, s);
    if (lacks_m) group_precondition(g, block_of(g, g.first->v.w), block_of(g, g.first->v.u));
    FOR_ALL(s, g.first, g.count) {
        double *d = s->v.d;
        const double *gain = lacks_m ? s->v.u : s->v.w;
        const int64_t rows = s->a->rows;
        if (scalars_on_host(s)->iteration > scalars_on_host(s)->window_start)
            FOR_EACH(i, rows) d[i] += gain[i];
    }
}

void iterate_gmres(solver_group g)
{
    bool goes_on = start_cycle(g);
    for (int64_t j = 0; goes_on && j < cycle_length(g.first); j++) goes_on = take_step(g, j);
    gain_from_cycle(g);
    if (!goes_on) return;
    const vector_block anchors = block_of(g, g.first->anchor);
    tiled_multiply(&g.first->a->tiled, block_of(g, g.first->v.d), block_of(g, g.first->v.r),
                   &(blend){-1, {1}, {anchors, anchors, anchors}}, NULL);
}
