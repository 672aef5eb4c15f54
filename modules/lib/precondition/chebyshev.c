/* A Chebyshev polynomial in the scaled matrix. */
#include "precondition/method.h"

typedef struct {
    int64_t degree;
    double spectrum_bound;
    buffer storage;
    vector_block scratch;
} chebyshev;

/* No eigenvalue of A exceeds max (|A| v)_i / v_i, for any positive v (Collatz and Wielandt). v = 1
 * gives Gershgorin's bound, and each power step tightens it. An estimate from below, as Lanczos
 * gives, could make the polynomial indefinite. */
static double bound_spectrum(scaled_matrix *a, double *scaled_v)
{
    enum { POWER_STEPS = 4 };
    const double *scale = on_device(&a->scale, READ);
    const int64_t rows = a->rows;
    SCOPED(buffer) work = buffer_of(2 * rows, sizeof(double));
    double bound = 0, *product = on_device(&work, WRITE);
    if (!all_ok()) return 0;
    FOR_EACH(i, rows) scaled_v[i] = scale[i];
    for (int k = 0; k < POWER_STEPS; k++) {
        sparse_multiply(&a->given, one_vector(scaled_v), one_vector(product + rows), product);
        bound = 0;
        FOR_EACH_REDUCING(i, rows, reduction(max : bound)) {
            const double next = scale[i] * product[i] * scale[i], ratio = next / scaled_v[i];
            bound = ratio > bound ? ratio : bound;
            scaled_v[i] = next;
        }
    }
    return comm_max_real(bound);
}

/* `degree` steps of the Chebyshev iteration for A y = x, from y_1 = x / centre:
 *     y_{k+1} = y_k + momentum (y_k - y_{k-1}) + gain (x - A y_k).
 * y_1 is never stored, and the later ones alternate between two vectors so as to end in y. */
static void apply(void *built, scaled_matrix *a, vector_block x, vector_block y,
                  const int64_t *halt)
{
    const chebyshev *m = built;
    const vector_block scratch = {m->scratch.first, x.count, m->scratch.stride};
    /* A polynomial of this degree damps little below about 1 / degree^2 of the spectrum. */
    const double top = 1.01 * m->spectrum_bound, steps = (double)m->degree + 1;
    const double bottom = top / (2 * steps * steps);
    const double centre = (top + bottom) / 2, radius = (top - bottom) / 2;
    double rho = radius / centre;
    vector_block current = x;
    for (int64_t k = 1; k <= m->degree; k++) {
        const double next_rho = 1 / (2 * centre / radius - rho);
        const double momentum = next_rho * rho, gain = 2 * next_rho / radius;
        const vector_block next = (m->degree - k) % 2 ? scratch : y;
        blend mix = {-gain, {1 + momentum, -momentum, gain}, {current, next, x}};
        if (k == 1) mix = (blend){-gain / centre, {(1 + momentum) / centre, 0, gain}, {x, x, x}};
        if (k == 2) mix = (blend){-gain, {1 + momentum, -momentum / centre, gain}, {current, x, x}};
        tiled_multiply(&a->tiled, current, next, &mix, halt);
        current = next;
        rho = next_rho;
    }
}

static void *build(scaled_matrix *a, const preconditioner_settings *settings)
{
    chebyshev *made = allocate_zeroed(1, sizeof *made);
    if (!all_ok()) return made;
    made->degree = settings->degree;
    made->scratch = tiled_vectors(&a->tiled, a->given.most_vectors, &made->storage);
    made->spectrum_bound = bound_spectrum(a, made->scratch.first);
    return made;
}

static void free_built(void *built)
{
    buffer_free(&((chebyshev *)built)->storage);
    release(built);
}

const preconditioner_method chebyshev_method = {
    .wants_unit_diagonal = true,
    .row_bytes = 32,
    .build = build,
    .apply = apply,
    .free = free_built,
};
