#include "mgard/phases.h"

#include "mgard/frequencies.h"

#include <math.h>

/* A decoder must repeat the encoder's predictions bit for bit, on any target. */
#pragma STDC FP_CONTRACT OFF

#define GREATEST_PREDICTION 0x1p45
#define LEAST_SIZE 0x1p-8F
#define GREATEST_SIZE 0x1p47F

typedef struct {
    tiling cut;
    int64_t origin, strides[LAST];
} phase_rows;

static phase_rows rows_of(const pass *of, int64_t phase)
{
    return (phase_rows){tiling_of(phase_grid(of, phase)),
                        phase_origin(of, phase),
                        {of->strides[0], of->strides[1], of->strides[2]}};
}

static inline int64_t place_of(const phase_rows *rows, row r)
{
    return rows->origin + r.at[0] * rows->strides[0] + r.at[1] * rows->strides[1] +
           r.at[2] * rows->strides[2] + r.at[LAST];
}

static inline void prefetch_row(const phase_rows *rows, const double *values, const float *sizes,
                                int64_t lanes)
{
    prefetch_bytes(values, 2 * rows->strides[2] * (int64_t)sizeof *values,
                   lanes * (int64_t)sizeof *values);
    prefetch_bytes(sizes, 2 * rows->strides[2] * (int64_t)sizeof *sizes,
                   lanes * (int64_t)sizeof *sizes);
}

static inline uint32_t context_of(float size)
{
    const union {
        float real;
        uint32_t bits;
    } both = {size};
    return (both.bits >> 22) - 2 * (127 - 8) + 1;
}

/* Gives each lane its prediction, and the size that its residual is expected to have. */
TILE_FUNCTION void predict_row(const stencil *restrict taps, const double *restrict values,
                               const float *restrict sizes, int64_t lanes, bool snaps,
                               double *restrict sums, float *restrict expected)
{
    const float constant = taps->own_weights[CONSTANT_TERM];
    const float bend = taps->own_weights[BEND_TERM], slope = taps->own_weights[SLOPE_TERM];
    FOR_LANES(l, round_up(lanes, STRIP_SLACK)) sums[l] = 0, expected[l] = constant;
    FOR_STEPS_IN_STRIPS(k, taps->value_count, l, lanes)
        sums[l] = fma(taps->value_weights[k],
                      values[taps->values[k].one + l] + values[taps->values[k].other + l], sums[l]);
    FOR_STEPS_IN_STRIPS(k, taps->size_count, l, lanes)
        expected[l] =
            fmaf(taps->size_weights[k],
                 sizes[taps->sizes[k].one + l] + sizes[taps->sizes[k].other + l], expected[l]);
    const double *restrict one = values + taps->nearest.one, *restrict other =
                                                                 values + taps->nearest.other;
    FOR_STEPS_IN_STRIPS(once, 1, l, lanes) {
        double sum = sums[l] < GREATEST_PREDICTION ? sums[l] : GREATEST_PREDICTION;
        sum = sum > -GREATEST_PREDICTION ? sum : -GREATEST_PREDICTION;
        float size = fmaf(bend, (float)fabs(sum - (one[l] + other[l]) / 2), expected[l]);
        size = fmaf(slope, (float)fabs(one[l] - other[l]), size) + LEAST_SIZE;
        size = size < GREATEST_SIZE ? size : GREATEST_SIZE;
        expected[l] = size > LEAST_SIZE ? size : LEAST_SIZE;
        sums[l] = snaps ? rint(sum) : sum;
    }
}

/* A special node takes its prediction, and passes on twice the size that was expected of it. */
void encode_phase(const pass *of, int64_t phase, pass_data data, const stencil *taps,
                  uint64_t *symbols)
{
    const phase_rows rows = rows_of(of, phase);
    FOR_TILES_OF_ROWS(tile, rows.cut) {
        _Alignas(64) double sums[TILE_LANES];
        _Alignas(64) float expected[TILE_LANES];
        FOR_ROWS(r, rows.cut, tile) {
            double *values = data.values + place_of(&rows, r);
            float *sizes = data.sizes + place_of(&rows, r);
            uint64_t *restrict own = symbols + row_start(rows.cut.grid, r);
            const int64_t lanes = r.lanes;
            prefetch_row(&rows, values, sizes, lanes);
            predict_row(taps, values, sizes, lanes, data.snaps, sums, expected);
            FOR_LANES(l, lanes) {
                const double original = values[l], prediction = sums[l];
                const float size = expected[l];
                const bool is_special = isnan(original);
                const double residual = is_special ? 0 : rint(original - prediction);
                values[l] = prediction + residual;
                sizes[l] = is_special ? 2 * size : (float)fabs(residual);
                own[l] =
                    symbol_of(is_special ? 0 : context_of(size), zigzag(whole_number(residual)));
            }
        }
    }
}

void predict_phase(const pass *of, int64_t phase, pass_data data, const stencil *taps,
                   uint64_t *contexts)
{
    const phase_rows rows = rows_of(of, phase);
    FOR_TILES_OF_ROWS(tile, rows.cut) {
        _Alignas(64) double sums[TILE_LANES];
        _Alignas(64) float expected[TILE_LANES];
        FOR_ROWS(r, rows.cut, tile) {
            double *values = data.values + place_of(&rows, r);
            float *sizes = data.sizes + place_of(&rows, r);
            uint64_t *restrict own = contexts + row_start(rows.cut.grid, r);
            const int64_t lanes = r.lanes;
            prefetch_row(&rows, values, sizes, lanes);
            predict_row(taps, values, sizes, lanes, data.snaps, sums, expected);
            if (data.has_specials)
                FOR_LANES(l, lanes) expected[l] = isnan(values[l]) ? -expected[l] : expected[l];
            FOR_LANES(l, lanes) {
                const float size = expected[l];
                values[l] = sums[l];
                sizes[l] = size < 0 ? -2 * size : 0;
                own[l] = size < 0 ? 0 : context_of(size);
            }
        }
    }
}

void correct_phase(const pass *of, int64_t phase, pass_data data, const uint64_t *numbers)
{
    const phase_rows rows = rows_of(of, phase);
    FOR_TILES_OF_ROWS(tile, rows.cut) {
        FOR_ROWS(r, rows.cut, tile) {
            double *restrict values = data.values + place_of(&rows, r);
            float *restrict sizes = data.sizes + place_of(&rows, r);
            const uint64_t *restrict own = numbers + row_start(rows.cut.grid, r);
            const int64_t lanes = r.lanes;
            FOR_LANES(l, lanes) {
                const double residual = real_number(unzigzag(own[l]));
                values[l] += residual;
                sizes[l] += (float)fabs(residual);
            }
        }
    }
}

/* A node outside [0, length) is (1 + pull) · edge - pull · inner. */
typedef struct {
    int64_t edge, inner;
    double pull;
} continuation;

static inline continuation continue_to(int64_t node, int64_t length, int64_t slope)
{
    const int64_t edge = greatest(least(node, length - 1), 0),
                  beyond = node < 0 ? -node : node - edge;
    const int64_t inner = greatest(least(node < 0 ? 1 : length - 2, length - 1), 0);
    return (continuation){edge, inner, length > 1 ? (double)(beyond * slope) / 2 : 0};
}

/* `first` is the place of the phase's first node. */
TILE_FUNCTION void fill_outer_row(const pass *of, pass_data data, int64_t first, int64_t to,
                                  const continuation c[LAST], int64_t lanes)
{
    const int64_t *strides = of->strides;
    const float *edge = data.sizes + first + c[0].edge * strides[0] + c[1].edge * strides[1] +
                        c[2].edge * strides[2];
    double *values = data.values + to;
    float *sizes = data.sizes + to;
    FOR_LANES(l, lanes) values[l] = 0, sizes[l] = edge[l];
    for (int i = 0; i <= (c[0].pull != 0); i++) {
        for (int j = 0; j <= (c[1].pull != 0); j++) {
            for (int k = 0; k <= (c[2].pull != 0); k++) {
                const double weight = (i ? -c[0].pull : 1 + c[0].pull) *
                                      (j ? -c[1].pull : 1 + c[1].pull) *
                                      (k ? -c[2].pull : 1 + c[2].pull);
                const double *from = data.values + first +
                                     (i ? c[0].inner : c[0].edge) * strides[0] +
                                     (j ? c[1].inner : c[1].edge) * strides[1] +
                                     (k ? c[2].inner : c[2].edge) * strides[2];
                FOR_LANES(l, lanes) values[l] = fma(weight, from[l], values[l]);
            }
        }
    }
}

/* Fills `count` nodes outward from a row's edge. */
TILE_FUNCTION void fill_row_end(pass_data data, int64_t edge, int64_t outward, int64_t count,
                                double slope)
{
    FOR_COLLIDING_LANES(l, count) {
        const double at_edge = data.values[edge],
                     inner = slope ? data.values[edge - outward] : at_edge;
        data.values[edge + outward * (l + 1)] =
            fma(slope * (double)(l + 1), at_edge - inner, at_edge);
        data.sizes[edge + outward * (l + 1)] = data.sizes[edge];
    }
}

TILE_FUNCTION void fill_row_halos(const pass *of, pass_data data, int64_t phase, int64_t first,
                                  row r, bool is_last_piece)
{
    const int64_t halo = of->halos[LAST], length = phase_length(of, phase, LAST);
    continuation c[LAST];
    int64_t line = first;
    bool is_outside = false;
#pragma unroll
    for (int a = 0; a < LAST; a++) {
        const int64_t node = r.at[a] - of->halos[a];
        is_outside |= (uint64_t)node >= (uint64_t)phase_length(of, phase, a);
        line += node * of->strides[a];
    }
    prefetch_bytes(data.values + line, 4 * of->strides[2] * (int64_t)sizeof(double) - 32, 128);
    prefetch_bytes(data.sizes + line, 4 * of->strides[2] * (int64_t)sizeof(float) - 32, 128);
    if (is_outside) {
#pragma unroll
        for (int a = 0; a < LAST; a++)
            c[a] = continue_to(r.at[a] - of->halos[a], phase_length(of, phase, a), of->slopes[a]);
        fill_outer_row(of, data, first + r.at[LAST], line + r.at[LAST], c,
                       least(r.lanes, length - r.at[LAST]));
    }
    const double slope = length > 1 ? (double)of->slopes[LAST] / 2 : 0;
    if (r.piece == 0) fill_row_end(data, line, -1, halo, slope);
    if (is_last_piece)
        fill_row_end(data, line + length - 1, 1, of->padded.sizes[LAST] - halo - length, slope);
}

/* A tile takes the same rows of each phase, so that a core keeps to its own part of the block. */
void fill_halos(const pass *of, range phases, pass_data data)
{
    const pass geometry = *of;
    grid rows = of->padded;
    rows.sizes[LAST] -= 2 * of->halos[LAST];
    const tiling cut = tiling_of(rows);
    const int64_t origin = phase_origin(of, 0);
    FOR_TILES_OF_ROWS(tile, cut) {
        const pass own = geometry;
        for (int64_t phase = phases.first; phase < phases.first + phases.count; phase++)
            FOR_ROWS(r, cut, tile)
                fill_row_halos(&own, data, phase, origin + phase * own.phase_size, r,
                               r.piece == cut.pieces - 1);
    }
}
