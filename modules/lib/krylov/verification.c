/* In |b - A x| a few heavy rows, such as a penalty boundary's, can hide all the others. In |D^-1 (b
 * - A x)| every row counts alike. */
#include "krylov/verification.h"

/* D^-1, in a unit halfway to the greatest diagonal entry's, which keeps both ends in range. */
typedef struct {
    const double *inverse_roots;
    double root;
} row_weights;

static row_weights row_weights_of(solver *s)
{
    buffer *own = s->a->inverse_roots.size ? &s->a->inverse_roots : &s->a->scale;
    return (row_weights){on_device(own, READ),
                         s->a->greatest_diagonal > 0 ? sqrt(s->a->greatest_diagonal) : 1};
}

static inline double weighed(row_weights by, int64_t row, double x)
{
    return (x * by.inverse_roots[row]) * (by.inverse_roots[row] * by.root);
}

double scaled_norm(solver *s, const double *x)
{
    const row_weights by = row_weights_of(s);
    const int64_t rows = s->a->rows;
    double *scratch = s->v.r, most = 0;
    FOR_EACH_REDUCING(i, rows, reduction(max : most)) {
        const double size = fabs(weighed(by, i, x[i]));
        most = size > most ? size : most;
    }
    const double greatest_size = comm_max_real(most), unit = greatest_size ? greatest_size : 1;
    FOR_EACH(i, rows) scratch[i] = weighed(by, i, x[i]) / unit;
    return unit * sqrt(inner_product(s, scratch, scratch));
}

/* For a tiny b, the terms of A x would be subnormal, and lose the digits in which they differ from
 * it. This power of two lifts them. */
static double lift_for(double unit)
{
    enum { LOWEST_SAFE_EXPONENT = -800 };
    return ldexp(1, (int)greatest(LOWEST_SAFE_EXPONENT - ilogb(unit), 0));
}

residual_size true_residual(solver *s)
{
    const double *b = s->b, *x = s->x, lift = lift_for(s->unit), unit = s->unit * lift;
    const int64_t rows = s->a->rows;
    double *n = s->v.n, *rounding = s->v.w, *lifted = s->v.r;
    if (lift > 1)
        FOR_EACH(i, rows) lifted[i] = lift * x[i];
    sparse_multiply(&s->a->given, one_vector(lift > 1 ? lifted : x), one_vector(n), rounding);
    double worst = 0;
    FOR_EACH_REDUCING(i, rows, reduction(max : worst)) {
        const double left = lift * b[i] - n[i], terms = rounding[i] + fabs(lift * b[i]);
        worst = fabs(left) > worst * terms ? fabs(left) / terms : worst;
        n[i] = left / unit;
        rounding[i] = rounding[i] / unit * (DBL_EPSILON / 2);
    }
    residual_size found = {.backward_error = comm_max_real(worst)};
    found.plain.norm = sqrt(inner_product(s, n, n)) / s->b_norm;
    found.plain.rounding = sqrt(inner_product(s, rounding, rounding)) / s->b_norm;
    found.scaled.norm = scaled_norm(s, n) / s->scaled_b_norm;
    found.scaled.rounding = scaled_norm(s, rounding) / s->scaled_b_norm;
    return found;
}

static inline double greater(double a, double b) { return a > b ? a : b; }

void steer_by_both_norms(solver *s)
{
    const row_weights by = row_weights_of(s);
    const double *scale = on_device(&s->a->scale, READ), *n = s->v.n;
    const double b_norm = s->b_norm, scaled_b_norm = s->scaled_b_norm;
    const int64_t rows = s->a->rows;
    double *weights = s->v.r, most = 0, heaviest = 0;
    FOR_EACH_REDUCING(i, rows, reduction(max : most, heaviest)) {
        const double unscale = scale[i] > 0 ? 1 / (scale[i] * by.root) : 0;
        weights[i] = greater(unscale / b_norm, weighed(by, i, unscale) / scaled_b_norm);
        heaviest = greater(weights[i], heaviest);
        most = greater(unscale > 0 ? fabs(n[i]) / unscale : 0, most);
    }
    const double greatest_residual = comm_max_real(most), unit = comm_max_real(heaviest);
    float *narrow = on_device(&s->unscale, UPDATE);
    FOR_EACH(i, rows) narrow[i] = (float)(weights[i] / unit);
    s->zoom = isnormal(greatest_residual) ? 1 / greatest_residual : 1;
    s->norm_unit = s->zoom / unit;
}
