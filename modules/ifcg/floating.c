/* A floating system, such as a body with no fixed temperature, has rows that sum to 0. It has a
 * solution only if b sums to 0 too, and then any constant may be added to that. */
#include "ifcg/floating.h"

/* Of a row's magnitudes: what is left of a zero sum in a file with 15 digits. */
static const double ROW_ROUNDING = 1e-14;

/* Of b's magnitudes: the same with 6 digits. */
static const double LOAD_ROUNDING = 5e-6;

static bool first_rows_sum_to_zero(sparse_view a, int64_t rows)
{
    int64_t others = 0;
    FOR_EACH_REDUCING(row, rows, reduction(+ : others)) {
        double sum = 0, rounding = 0;
        for (int64_t at = a.starts[row]; at < a.starts[row + 1]; at++) {
            sum += a.values[at];
            rounding += ROW_ROUNDING * fabs(a.values[at]);
        }
        others += !(fabs(sum) <= rounding);
    }
    return !comm_sum(others);
}

/* Most matrices show in their first rows that they are held. */
bool is_floating(sparse *matrix)
{
    const sparse_view a = sparse_on_device(matrix);
    return first_rows_sum_to_zero(a, least(a.rows, TILE_ROWS)) && first_rows_sum_to_zero(a, a.rows);
}

/* Uses r and w as scratch. */
static double mean_of(solver *s, const double *x, double unit, bool of_magnitudes)
{
    const vectors v = s->v;
    const int64_t rows = s->a->rows;
    const double share = 1 / (double)s->a->source->rows;
    FOR_EACH(i, rows) {
        v.r[i] = (of_magnitudes ? fabs(x[i]) : x[i]) / unit;
        v.w[i] = share;
    }
    return inner_product(s, v.r, v.w);
}

bool balance_load(solver *s)
{
    const double *b = s->b, mean = mean_of(s, b, s->unit, false), constant = mean * s->unit;
    s->imbalance = fabs(mean) / mean_of(s, b, s->unit, true);
    if (s->imbalance > LOAD_ROUNDING) return false;
    const int64_t rows = s->a->rows;
    s->balanced_b = buffer_of(rows, sizeof(double));
    double *balanced = on_device(&s->balanced_b, WRITE);
    FOR_EACH(i, rows) balanced[i] = b[i] - constant;
    s->b = balanced;
    return true;
}

void centre_solution(solver *s)
{
    double *x = s->x;
    const double constant = mean_of(s, x, 1, false);
    const int64_t rows = s->a->rows;
    FOR_EACH(i, rows) x[i] -= constant;
}
