#include "codec/transform.h"

#include "codec/mass_solve.h"
#include "codec/moves.h"

#include <math.h>

/* What is written on one target must recompose to the same bits on another. */
#pragma STDC FP_CONTRACT OFF

static inline double combined(int64_t how, double u, double interpolated)
{
    if (how == REPLACE_NAN) return isnan(u) ? interpolated : u;
    return how == ADD ? u + interpolated : u - interpolated;
}

/* line[l] = the coarse values, interpolated along the outer axes to a fine row. */
TILE_FUNCTION void interpolate_line(const level *fine, grid coarse, const double *weights,
                                    const double *restrict values, row r, int64_t lanes,
                                    double *restrict line)
{
    const double t[] = {weights[fine->axes[0].fractions + r.at[0]],
                        weights[fine->axes[1].fractions + r.at[1]],
                        weights[fine->axes[2].fractions + r.at[2]]};
    FOR_LANES(l, lanes) line[l] = 0;
    for (int64_t i = 0; i <= (r.at[0] & 1); i++) {
        for (int64_t j = 0; j <= (r.at[1] & 1); j++) {
            for (int64_t k = 0; k <= (r.at[2] & 1); k++) {
                const double weight =
                    (i ? t[0] : 1 - t[0]) * (j ? t[1] : 1 - t[1]) * (k ? t[2] : 1 - t[2]);
                const double *from = values + flat_index(coarse, r.at[0] / 2 + i, r.at[1] / 2 + j,
                                                         r.at[2] / 2 + k, r.at[LAST]);
                FOR_LANES(l, lanes) line[l] = fma(weight, from[l], line[l]);
            }
        }
    }
}

/* A lane has an even node and the odd one after it. */
void pyramid_interpolate(grid_levels *of, double *pyramid, int index, int64_t how)
{
    const level fine = of->levels[index];
    const grid coarse = of->levels[index + 1].grid;
    const int64_t coarse_offset = of->levels[index + 1].offset, n = fine.grid.sizes[LAST];
    const double *weights = on_device(&of->weights, READ);
    grid pairs = fine.grid;
    pairs.sizes[LAST] = n / 2;
    const tiling cut = tiling_of(pairs);
    FOR_TILES_OF_ROWS(tile, cut) {
        _Alignas(64) double line[TILE_LANES + 1];
        FOR_ROWS(r, cut, tile) {
            interpolate_line(&fine, coarse, weights, pyramid + coarse_offset, r, r.lanes + 1, line);
            double *restrict u = pyramid + fine.offset +
                                 flat_index(fine.grid, r.at[0], r.at[1], r.at[2], 2 * r.at[LAST]);
            const double *restrict t = weights + fine.axes[LAST].fractions + 2 * r.at[LAST];
            const int64_t lanes = r.lanes;
            const bool ends_on_even = 2 * (r.at[LAST] + lanes) == n - 1;
            FOR_LANES(l, lanes) {
                const double between = fma(t[2 * l + 1], line[l + 1], (1 - t[2 * l + 1]) * line[l]);
                u[2 * l] = combined(how, u[2 * l], line[l]);
                u[2 * l + 1] = combined(how, u[2 * l + 1], between);
            }
            if (ends_on_even)
                FOR_LANES(once, 1) u[2 * lanes] = combined(how, u[2 * lanes], line[lanes]);
        }
    }
}

/* to = PᵀM from, where the axis is not the contiguous one. */
static void restrict_across(lines of, const double *from, double *to)
{
    const int64_t n = of.axis.fine, m = of.axis.coarse;
    const tiling cut = tiling_of((grid){{1, of.outer, m, of.inner}});
    FOR_TILES_OF_ROWS(tile, cut) {
        FOR_ROWS(r, cut, tile) {
            const int64_t j = r.at[2], lanes = r.lanes, inner = of.inner;
            const double *restrict w = from + r.at[1] * n * inner + r.at[LAST];
            const double *restrict taps = of.weights + of.axis.restriction + j;
            double *restrict load = to + row_start(cut.grid, r);
            FOR_LANES(l, lanes) {
                double sum = 0;
#pragma unroll
                for (int k = 0; k < RESTRICTION_TAPS; k++)
                    sum = fma(taps[k * m], w[greatest(least(2 * j + k - 2, n - 1), 0) * inner + l],
                              sum);
                load[l] = sum;
            }
        }
    }
}

/* The same along the contiguous axis. Taps beyond a row's ends are 0, and meet finite numbers. */
static void restrict_along(lines of, const double *from, double *to)
{
    const int64_t n = of.axis.fine, m = of.axis.coarse;
    const tiling cut = tiling_of((grid){{1, 1, of.outer, m}});
    FOR_TILES_OF_ROWS(tile, cut) {
        FOR_ROWS(r, cut, tile) {
            const double *restrict w = from + r.at[2] * n + 2 * r.at[LAST] - 2;
            const double *restrict taps = of.weights + of.axis.restriction + r.at[LAST];
            double *restrict load = to + row_start(cut.grid, r);
            const int64_t lanes = r.lanes;
            FOR_LANES(l, lanes) {
                double sum = 0;
#pragma unroll
                for (int k = 0; k < RESTRICTION_TAPS; k++)
                    sum = fma(taps[k * m + l], w[2 * l + k], sum);
                load[l] = sum;
            }
        }
    }
}

static lines lines_of(grid_levels *of, int index, grid now, int axis)
{
    lines made = {1, 1, of->levels[index].axes[axis], on_device(&of->weights, READ)};
    for (int other = 0; other < CODEC_AXES; other++)
        if (other != axis) *(other < axis ? &made.outer : &made.inner) *= now.sizes[other];
    return made;
}

/* Adds sign · M⁻¹PᵀM w to the next level, where w is this level's coefficients. */
static void correct(grid_levels *of, double *pyramid, int index, double sign)
{
    enum { MARGIN = 8 };
    grid now = of->levels[index].grid;
    const double *from = pyramid + of->levels[index].offset;
    double *z = NULL;
    int turn = 0;
    for (int axis = 0; axis < CODEC_AXES; axis++) {
        const lines these = lines_of(of, index, now, axis);
        if (these.axis.coarse == these.axis.fine) continue;
        now.sizes[axis] = these.axis.coarse;
        const int64_t count = grid_count(now);
        z = buffer_room(&of->scratch[turn++ % 2], count + 2L * MARGIN, sizeof *z);
        if (failed()) return;
        z += MARGIN;
        (axis == LAST ? restrict_along : restrict_across)(these, from, z);
        if (axis < LAST)
            FOR_EACH(i, MARGIN) z[-1 - i] = z[count + i] = 0;
        from = z;
    }
    for (int axis = 0; axis < CODEC_AXES; axis++) {
        const lines these = lines_of(of, index, now, axis);
        if (these.axis.coarse < these.axis.fine) solve_mass(these, z, &of->scratch[turn % 2]);
    }
    double *coarse = pyramid + of->levels[index + 1].offset;
    const int64_t count = grid_count(now);
    FOR_EACH(i, count) coarse[i] = fma(sign, z[i], coarse[i]);
}

void pyramid_decompose(grid_levels *of, double *pyramid)
{
    for (int index = 0; index < of->count && !failed(); index++) {
        copy_nodes(level_lattice(of, pyramid, index + 1), coarse_nodes(of, pyramid, index),
                   of->levels[index + 1].grid);
        pyramid_interpolate(of, pyramid, index, SUBTRACT);
        correct(of, pyramid, index, 1);
    }
}

void pyramid_recompose(grid_levels *of, double *pyramid, int finest)
{
    for (int index = of->count - 1; index >= finest && !failed(); index--) {
        correct(of, pyramid, index, -1);
        pyramid_interpolate(of, pyramid, index, ADD);
    }
}
