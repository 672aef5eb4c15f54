/* A floating system, such as a body with no fixed temperature, has rows that sum to 0. It has a
 * solution only if b sums to 0 too, and then any constant may be added to that. */
#include "krylov/floating.h"

#include "core/sum.h"

#include <math.h>

/* Of a row's magnitudes: what is left of a zero sum in a file with 15 digits. */
static const double ROW_ROUNDING = 1e-14;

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
bool rows_sum_to_zero(sparse *matrix)
{
    const sparse_view a = sparse_on_device(matrix);
    return first_rows_sum_to_zero(a, least(a.rows, TILE_LANES)) &&
           first_rows_sum_to_zero(a, a.rows);
}

bool is_floating(scaled_matrix *a)
{
    if (!a->is_symmetric || !a->has_positive_diagonal || a->fixed_rows == a->source->rows)
        return false;
    if (!a->fixed_rows) return rows_sum_to_zero(a->source);
    const int64_t rows = a->rows;
    const double *scale = on_device(&a->scale, READ);
    SCOPED(buffer) room = buffer_of(3 * rows, sizeof(double));
    double *is_free = on_device(&room, WRITE);
    if (!all_ok()) return false;
    double *sums = is_free + rows, *magnitudes = sums + rows;
    FOR_EACH(i, rows) is_free[i] = scale[i] > 0;
    sparse_multiply(&a->given, one_vector(is_free), one_vector(sums), magnitudes);
    int64_t others = 0;
    FOR_EACH_REDUCING(i, rows, reduction(+ : others))
        others += !(fabs(sums[i]) <= ROW_ROUNDING * magnitudes[i]);
    return !comm_sum(others);
}

double take_out_mean(scaled_matrix *a, double *x, int64_t stride)
{
    const int64_t rows = a->rows, tiles = divide_up(rows, TILE_LANES);
    const double *scale = on_device(&a->scale, READ);
    double most = 0, means[2];
    FOR_EACH_REDUCING(i, rows, reduction(max : most))
        most = scale[i] > 0 && fabs(x[i * stride]) > most ? fabs(x[i * stride]) : most;
    const double unit = comm_max_real(most), share = 1 / (double)(a->source->rows - a->fixed_rows);
    if (!(unit > 0)) return 0;
    SCOPED(buffer) of_tiles = buffer_of(2 * tiles, sizeof(double));
    double *partial = on_device(&of_tiles, WRITE);
    FOR_TILES(tile, tiles) {
        double terms[2][TILE_LANES];
        FOR_LANES(lane, TILE_LANES) {
            const int64_t i = tile * TILE_LANES + lane;
            terms[0][lane] = i < rows && scale[i] > 0 ? x[i * stride] / unit * share : 0;
            terms[1][lane] = fabs(terms[0][lane]);
        }
        tile_sums(terms, 2, partial + 2 * tile);
    }
    sum_tiles(partial, tiles, 2, means);
    comm_sum_reals(means, 2);
    const double mean = means[0] * unit;
    FOR_EACH(i, rows) x[i * stride] -= scale[i] > 0 ? mean : 0;
    return fabs(means[0]) / means[1];
}

phrase imbalance_text(double imbalance)
{
    return phrase_of("the system is singular. Its rows sum to 0, so b must too, but "
                     "its sum is %.3g of that of its magnitudes; fix an unknown, or balance b",
                     imbalance);
}
