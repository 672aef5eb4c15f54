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

double take_out_mean(strided_vector x)
{
    const int64_t tiles = divide_up(x.count, TILE_LANES);
    double most = 0, means[2];
    FOR_EACH_REDUCING(i, x.count, reduction(max : most))
        most = fabs(x.first[i * x.stride]) > most ? fabs(x.first[i * x.stride]) : most;
    const double unit = comm_max_real(most), share = 1 / (double)x.n;
    if (!(unit > 0)) return 0;
    SCOPED(buffer) of_tiles = buffer_of(2 * tiles, sizeof(double));
    double *partial = on_device(&of_tiles, WRITE);
    FOR_TILES(tile, tiles) {
        double terms[2][TILE_LANES];
        FOR_LANES(lane, TILE_LANES) {
            const int64_t i = tile * TILE_LANES + lane;
            terms[0][lane] = i < x.count ? x.first[i * x.stride] / unit * share : 0;
            terms[1][lane] = fabs(terms[0][lane]);
        }
        tile_sums(terms, 2, partial + 2 * tile);
    }
    sum_tiles(partial, tiles, 2, means);
    comm_sum_reals(means, 2);
    const double mean = means[0] * unit;
    FOR_EACH(i, x.count) x.first[i * x.stride] -= mean;
    return fabs(means[0]) / means[1];
}

phrase imbalance_text(double imbalance)
{
    return phrase_of("the system is singular. Its rows sum to 0, so b must too, but "
                     "its sum is %.3g of that of its magnitudes; fix an unknown, or balance b",
                     imbalance);
}
