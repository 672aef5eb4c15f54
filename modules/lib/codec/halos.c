/* Fills the halos of phases, so that a prediction near a block's edge needs no special case. */
#include "codec/phases.h"

#include <math.h>

/* A decoder must repeat the encoder's halos bit for bit, on any target. */
#pragma STDC FP_CONTRACT OFF

/* A halo of three, and the node by which an odd phase may be shorter. */
enum { WIDEST_ROW_END = 4 };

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
    FOR_LANES(l, lanes) sizes[l] = edge[l];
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
                const bool is_first = !(i | j | k);
                FOR_LANES(l, lanes) values[l] = fma(weight, from[l], is_first ? 0 : values[l]);
            }
        }
    }
}

/* Fills `count` nodes outward from a row's edge. */
TILE_FUNCTION void fill_row_end(pass_data data, int64_t edge, int64_t outward, int64_t count,
                                double slope)
{
    const double at_edge = data.values[edge],
                 rise = at_edge - data.values[slope ? edge - outward : edge];
    const float size = data.sizes[edge];
    FOR_COLLIDING_LANES(l, WIDEST_ROW_END) {
        if (l >= count) continue;
        data.values[edge + outward * (l + 1)] = fma(slope * (double)(l + 1), rise, at_edge);
        data.sizes[edge + outward * (l + 1)] = size;
    }
}

TILE_FUNCTION void fill_row_halos(const pass *of, pass_data data, grid lengths, int64_t first,
                                  row r, bool is_last_piece)
{
    const int64_t halo = of->halos[LAST], length = lengths.sizes[LAST];
    continuation c[LAST];
    int64_t line = first;
    bool is_outside = false;
#pragma unroll
    for (int a = 0; a < LAST; a++) {
        const int64_t node = r.at[a] - of->halos[a];
        is_outside |= (uint64_t)node >= (uint64_t)lengths.sizes[a];
        line += node * of->strides[a];
    }
    prefetch_bytes(data.values + line, 8 * of->strides[2] * (int64_t)sizeof(double) - 32, 128);
    prefetch_bytes(data.sizes + line, 8 * of->strides[2] * (int64_t)sizeof(float) - 32, 128);
    if (is_outside) {
#pragma unroll
        for (int a = 0; a < LAST; a++)
            c[a] = continue_to(r.at[a] - of->halos[a], lengths.sizes[a], of->slopes[a]);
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
        for (int64_t phase = phases.first; phase < phases.first + phases.count; phase++) {
            const grid lengths = {{phase_length(&own, phase, 0), phase_length(&own, phase, 1),
                                   phase_length(&own, phase, 2), phase_length(&own, phase, LAST)}};
            FOR_ROWS(r, cut, tile)
                fill_row_halos(&own, data, lengths, origin + phase * own.phase_size, r,
                               r.piece == cut.pieces - 1);
        }
    }
}
