#include "precondition/preconditioner.h"

#include "sparse/product.h"

/* No eigenvalue of A exceeds max (|A| v)_i / v_i, for any positive v (Collatz and Wielandt). v = 1
 * gives Gershgorin's bound, and each power step tightens it. An estimate from below, as Lanczos
 * gives, could make the polynomial indefinite. */
static double bound_spectrum(scaled_matrix *a, double *scaled_v, double *const work[2])
{
    enum { POWER_STEPS = 4 };
    const double *scale = on_device(&a->scale, READ);
    const int64_t rows = a->rows;
    double bound = 0, *product = work[1];
    FOR_EACH(i, rows) scaled_v[i] = scale[i];
    for (int k = 0; k < POWER_STEPS; k++) {
        multiply_source(a, scaled_v, work[0], product);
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
static void chebyshev(const preconditioner *m, scaled_matrix *a, const double *x, double *y,
                      const int64_t *halt)
{
    /* A polynomial of this degree damps little below about 1 / degree^2 of the spectrum. */
    const double top = 1.01 * m->spectrum_bound, steps = (double)m->degree + 1;
    const double bottom = top / (2 * steps * steps);
    const double centre = (top + bottom) / 2, radius = (top - bottom) / 2;
    double rho = radius / centre;
    const double *current = x;
    for (int64_t k = 1; k <= m->degree; k++) {
        const double next_rho = 1 / (2 * centre / radius - rho);
        const double momentum = next_rho * rho, gain = 2 * next_rho / radius;
        double *next = (m->degree - k) % 2 ? m->scratch : y;
        blend mix = {-gain, 1 + momentum, -momentum, gain, .u = next, .v = x};
        if (k == 1) mix = (blend){-gain / centre, (1 + momentum) / centre, 0, gain, x, x};
        if (k == 2) mix = (blend){-gain, 1 + momentum, -momentum / centre, gain, x, x};
        multiply(a, current, next, &mix, halt);
        current = next;
        rho = next_rho;
    }
}

void preconditioner_build(preconditioner *made, scaled_matrix *a, const ifcg_settings *settings,
                          double *const work[2])
{
    made->kind = settings->preconditioner;
    made->degree = settings->degree;
    if (made->kind == CHEBYSHEV) made->spectrum_bound = bound_spectrum(a, made->scratch, work);
    if (made->kind == BLOCK_JACOBI) block_cholesky_build(&made->factor, a, settings->block_rows);
}

void preconditioner_free(preconditioner *of) { block_cholesky_free(&of->factor); }

void precondition(preconditioner *m, scaled_matrix *a, const double *x, double *y,
                  const int64_t *halt)
{
    if (m->kind == CHEBYSHEV) chebyshev(m, a, x, y, halt);
    if (m->kind != BLOCK_JACOBI) return;
    block_cholesky_solve(&m->factor, x, y, halt);
    reductions_advance();
}
