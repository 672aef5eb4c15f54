#include "codec/distortion.h"

#include "codec/matched_rows.h"
#include "core/sum.h"

#include <float.h>

#pragma STDC FP_CONTRACT OFF

enum { SQUARES, NODES, SUMS };

typedef struct {
    double worst[TILE_LANES], terms[SUMS][TILE_LANES];
} lane_errors;

static inline void add_error(lane_errors *to, int64_t lane, bool counts, double difference,
                             double inverse_unit)
{
    const double error = counts ? fabs(difference) : 0;
    to->worst[lane] = error > to->worst[lane] ? error : to->worst[lane];
    to->terms[SQUARES][lane] += error * inverse_unit * (error * inverse_unit);
    to->terms[NODES][lane] += counts ? 1 : 0;
}

TILE_FUNCTION void measure_row(int64_t type, const void *field, const double *y, matched_row nodes,
                               restoration back, double inverse_unit, lane_errors *errors)
{
    FOR_MATCHED_NODES(i, j, lane, nodes, {
        const double x = element_at(field, type, i);
        add_error(errors, lane, is_ordinary(back.by, x), restored(back, type, y[j]) - x,
                  inverse_unit);
    })
}

/* Errors are squared in the given unit. */
static error_size measure_error(lattice field, lattice from, grid nodes, scale by, double unit)
{
    /* Longer tiles than usual pay for their sums. */
    enum { TILES_JOINED = 4, BRANCHES = 16 };
    const lattice_pair pair = pair_of(field, from);
    const restoration back = restoration_of(by, field.type);
    const double inverse_unit = 1 / unit;
    tiling cut = tiling_of(nodes);
    cut.tile_rows *= TILES_JOINED;
    cut.tiles = divide_up(cut.rows, cut.tile_rows);
    const int64_t maxima_count = cut.tiles * BRANCHES;
    SCOPED(buffer) of_tiles = buffer_of(maxima_count + cut.tiles * SUMS, sizeof(double));
    double *maxima = on_device(&of_tiles, WRITE), *sums = maxima ? maxima + maxima_count : NULL;
    FOR_TILES_OF_ROWS(tile, cut) {
        lane_errors errors;
        FOR_LANES(l, TILE_LANES)
            errors.worst[l] = errors.terms[SQUARES][l] = errors.terms[NODES][l] = 0;
        FOR_ROWS(r, cut, tile) {
            const matched_row matched = match_row(&pair, r);
            prefetch_later_row(&pair.to, matched.to, matched);
            WITH_CONSTANT_TYPE(type, pair.to.type,
                               measure_row(type, pair.to.data, pair.from.data, matched, back,
                                           inverse_unit, &errors))
        }
        FOR_LANES(branch, BRANCHES) {
            double worst = 0;
#pragma unroll
            for (int l = 0; l < TILE_LANES; l += BRANCHES)
                worst = errors.worst[l + branch] > worst ? errors.worst[l + branch] : worst;
            maxima[tile * BRANCHES + branch] = worst;
        }
        tile_sums(errors.terms, SUMS, sums + tile * SUMS);
    }
    double worst = 0, totals[SUMS];
    FOR_EACH_REDUCING(i, maxima_count, reduction(max : worst))
        worst = maxima[i] > worst ? maxima[i] : worst;
    sum_tiles(sums, cut.tiles, SUMS, totals);

    /* Raised by more than the sum's own rounding, and than a subnormal's. */
    const double rms =
        sqrt(totals[SQUARES] / fmax(totals[NODES], 1)) * unit * (1 + 1e-9) + DBL_TRUE_MIN;
    return (error_size){worst, fmin(rms, worst), (int64_t)totals[NODES]};
}

/* Where the step is far above every error, as beside a huge outlier, their squares underflow. */
error_size restored_error(lattice field, lattice from, grid nodes, scale by)
{
    static const double LEAST_RATIO = 0x1p-400;
    const error_size found = measure_error(field, from, nodes, by, by.step);
    if (found.max == 0 || found.max / by.step >= LEAST_RATIO || !isfinite(found.max)) return found;
    return measure_error(field, from, nodes, by, fmax(found.max, DBL_MIN));
}
