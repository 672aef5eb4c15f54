#include "direct/scaling.h"

#include "ordering/weighted_matching.h"

#include <math.h>

/* Both of an entry's scales together must stay finite. */
static void set_scales(const double *exponents, int32_t n, double shift, buffer *scales)
{
    enum { WIDEST = 1000 };
    *scales = buffer_of(n, sizeof(double));
    double *all = on_host(scales, WRITE);
    for (int32_t i = 0; all && i < n; i++)
        all[i] = ldexp(1, (int)fmax(fmin(round(exponents[i] + shift), WIDEST), -WIDEST));
}

void scale_by_diagonal(whole_matrix *a, block_factors *to)
{
    const graph pattern = matrix_pattern(a);
    const double *values = on_host(&a->values, READ);
    SCOPED_MEMORY double *exponents = allocate(a->n, sizeof *exponents);
    for (int32_t i = 0; exponents && i < a->n; i++)
        exponents[i] = -logb(matrix_entry(pattern, values, i, i)) / 2;
    if (exponents) set_scales(exponents, a->n, 0, &to->scales[ROWS]);
}

static double span_of(const double *exponents, int32_t n)
{
    double low = INFINITY, high = -INFINITY;
    FOR_ALL(one, exponents, n) low = fmin(low, *one), high = fmax(high, *one);
    return high - low;
}

/* Along a chain the matching's scales can grow at every link, until b and x overflow under them. */
static bool have_drifted(whole_matrix *a, const double *of_rows)
{
    enum { HARMLESS_BITS = 200 };
    const double span = span_of(of_rows, a->n);
    if (span <= HARMLESS_BITS) return false;
    double low = INFINITY, high = 0;
    FOR_ALL(one, (const double *)on_host(&a->values, READ), a->values.count) {
        if (*one != 0) low = fmin(low, fabs(*one));
        high = fmax(high, fabs(*one));
    }
    return span > HARMLESS_BITS + 2 * (log2(high) - log2(low));
}

/* Brings each row's and column's largest entry near 1 (Ruiz, 2001). The columns' exponents follow
 * the rows'. */
static void equilibrate(graph pattern, const double *values, double *exponents)
{
    enum { SWEEPS = 10 };
    const int64_t n = pattern.n;
    SCOPED_MEMORY double *largest = allocate(2 * n, sizeof *largest);
    FOR_ALL(one, exponents, 2 * n) *one = 0;
    for (int sweep = 0; largest && sweep < SWEEPS; sweep++) {
        FOR_ALL(one, largest, 2 * n) *one = -INFINITY;
        for (int64_t i = 0; i < n; i++)
            for (int32_t at = pattern.starts[i]; at < pattern.starts[i + 1]; at++) {
                const int64_t j = n + pattern.targets[at];
                const double size = logb(values[at]) + exponents[i] + exponents[j];
                largest[i] = fmax(largest[i], size);
                largest[j] = fmax(largest[j], size);
            }
        for (int64_t k = 0; k < 2 * n; k++) exponents[k] -= largest[k] / 2;
    }
}

/* Elimination sums a dense row's entries, which would then outweigh every other row's pivot. */
double weight_of_row(graph pattern, int32_t row)
{
    const double count = pattern.starts[row + 1] - pattern.starts[row],
                 mean = (double)pattern.starts[pattern.n] / pattern.n;
    return count > 10 * fmax(sqrt(pattern.n), mean) ? count : 1;
}

/* Only the sum of a row's exponent and a column's counts, so they are shifted to lie about alike.
 */
int32_t *match_and_scale(whole_matrix *a, block_factors *to)
{
    const graph pattern = matrix_pattern(a);
    int32_t *rows = allocate(a->n, sizeof *rows);
    SCOPED_MEMORY double *of_rows = allocate(2L * a->n, sizeof *of_rows);
    if (failed()) return rows;
    double *of_columns = of_rows + a->n, gap = 0;
    if (!match_by_weight(&pattern, on_host(&a->values, READ), rows, of_rows, of_columns)) {
        fail(STEP_FAILED, "the matrix is structurally singular: no order of its rows puts a "
                          "nonzero in each place of "
                          "the diagonal, as happens with an empty row or column");
        return rows;
    }
    if (have_drifted(a, of_rows)) equilibrate(pattern, on_host(&a->values, READ), of_rows);
    for (int32_t i = 0; i < a->n; i++) {
        of_rows[i] -= log2(weight_of_row(pattern, i));
        gap += (of_columns[i] - of_rows[i]) / a->n;
    }
    set_scales(of_rows, a->n, round(gap / 2), &to->scales[ROWS]);
    set_scales(of_columns, a->n, -round(gap / 2), &to->scales[COLUMNS]);
    return rows;
}
