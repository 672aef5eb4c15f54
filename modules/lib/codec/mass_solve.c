#include "codec/mass_solve.h"

#include "core/real_bits.h"

#include <math.h>

/* What is written on one target must recompose to the same bits on another. */
#pragma STDC FP_CONTRACT OFF

/* For lines that lie `across` apart and whose nodes lie `along` apart. */
TILE_FUNCTION void solve_lines(lines of, double *z, int64_t lanes, int64_t along, int64_t across)
{
    const int64_t m = of.axis.coarse;
    const double *restrict lower = of.weights + of.axis.lower, *restrict upper =
                                                                   of.weights + of.axis.upper;
    const double *restrict inverse = of.weights + of.axis.inverse;
    FOR_STEPS_AND_LANES(j, m, l, lanes) {
        double *node = z + l * across + j * along;
        *node = fma(-lower[j], node[j ? -along : 0], *node) * inverse[j];
    }
    FOR_STEPS_AND_LANES(back, m - 1, l, lanes) {
        double *node = z + l * across + (m - 2 - back) * along;
        *node = fma(-upper[m - 2 - back], node[along], *node);
    }
}

static void solve_side_by_side(lines of, double *z)
{
    const int64_t m = of.axis.coarse;
    const tiling cut =
        tiling_of(of.inner > 1 ? (grid){{1, 1, of.outer, of.inner}} : (grid){{1, 1, 1, of.outer}});
    FOR_NARROW_TILES(tile, cut.rows, cut.lanes) {
        const row r = first_row((tiling){cut.grid, cut.pieces, cut.rows, 1}, tile);
        if (of.inner > 1)
            solve_lines(of, z + r.at[2] * m * of.inner + r.at[LAST], r.lanes, of.inner, 1);
        else
            solve_lines(of, z + r.at[LAST] * m, r.lanes, 1, m);
    }
}

/* A few long lines are cut into chunks, a lane each. A sweep forgets its past by a factor of at
 * least 2 a node, and about 4 on an even grid, so a chunk that starts early from 0 nearly always
 * arrives with the very bits that the chunk before it ends with. One that does not is done again.
 */
enum { CHUNK_NODES = 520, LEAD_NODES = 48, TILE_CHUNKS = 16, MANY_LINES = 64 };

typedef struct {
    lines of;
    const double *from;
    double *to, *arrivals; /* [lines][chunks]: what each chunk took for the node before it */
    int64_t chunks, is_backward;
} sweep;

static inline int64_t line_start(const sweep *s, int64_t line)
{
    return line / s->of.inner * s->of.axis.coarse * s->of.inner + line % s->of.inner;
}

static inline int64_t node_in_turn(const sweep *s, int64_t turn)
{
    return s->is_backward ? s->of.axis.coarse - 1 - turn : turn;
}

static inline double next_value(const sweep *s, int64_t start, int64_t turn, double last)
{
    const int64_t j = node_in_turn(s, turn);
    const double z = s->from[start + j * s->of.inner], *weights = s->of.weights + j;
    if (s->is_backward) return turn ? fma(-weights[s->of.axis.upper], last, z) : z;
    return fma(-weights[s->of.axis.lower], turn ? last : z, z) * weights[s->of.axis.inverse];
}

static inline double *place_in_turn(const sweep *s, int64_t start, int64_t turn)
{
    return s->to + start + node_in_turn(s, turn) * s->of.inner;
}

static void sweep_in_chunks(sweep s)
{
    const int64_t m = s.of.axis.coarse, count = s.of.outer * s.of.inner;
    const int64_t line_tiles = divide_up(s.chunks, TILE_CHUNKS);
    FOR_NARROW_TILES(tile, count * line_tiles, TILE_CHUNKS) {
        const int64_t line = tile / line_tiles, start = line_start(&s, line);
        const int64_t first = tile % line_tiles * TILE_CHUNKS;
        const int64_t lanes = least(TILE_CHUNKS, s.chunks - first);
        double last[TILE_CHUNKS];
        FOR_LANES(l, lanes) last[l] = 0;
        FOR_STEPS_AND_SCALAR_LANES(k, LEAD_NODES, l, lanes)
            if (first + l)
                last[l] =
                    next_value(&s, start, (first + l) * CHUNK_NODES - LEAD_NODES + k, last[l]);
        FOR_LANES(l, lanes) s.arrivals[line * s.chunks + first + l] = last[l];
        FOR_STEPS_AND_SCALAR_LANES(k, CHUNK_NODES, l, lanes) {
            const int64_t turn = (first + l) * CHUNK_NODES + k;
            if (turn < m)
                *place_in_turn(&s, start, turn) = last[l] = next_value(&s, start, turn, last[l]);
        }
    }
    FOR_EACH(line, count) {
        const int64_t start = line_start(&s, line);
        for (int64_t chunk = 1; chunk < s.chunks; chunk++) {
            int64_t turn = chunk * CHUNK_NODES;
            double last = *place_in_turn(&s, start, turn - 1);
            if (bits_of_double(last) == bits_of_double(s.arrivals[line * s.chunks + chunk]))
                continue;
            for (; turn < least((chunk + 1) * CHUNK_NODES, m); turn++)
                *place_in_turn(&s, start, turn) = last = next_value(&s, start, turn, last);
        }
    }
}

void solve_mass(lines of, double *z, buffer *workspace)
{
    const int64_t count = of.outer * of.inner, nodes = count * of.axis.coarse;
    const int64_t chunks = divide_up(of.axis.coarse, CHUNK_NODES);
    /* A core is kept busy by one vector of lines. */
    if (count >= (device_is_host() ? 8 : MANY_LINES) || chunks < 4) {
        solve_side_by_side(of, z);
        return;
    }
    double *between = buffer_room(workspace, nodes + count * chunks, sizeof *between);
    if (failed()) return;
    sweep_in_chunks((sweep){of, z, between, between + nodes, chunks, false});
    sweep_in_chunks((sweep){of, between, z, between + nodes, chunks, true});
}
