#include "codec/planes.h"

#include "codec/entropy.h"

#include <math.h>

#pragma STDC FP_CONTRACT OFF

/* Nodes of the coarser level; second bits; later bits; then first bits, by how many of a node's
 * indices are new and how busy its neighbours are. */
enum {
    SHARED,
    SECOND_BIT,
    LATER_BIT,
    FIRST_BIT,
    BUSY_STEPS = 8,
    PLANE_CONTEXTS = FIRST_BIT + 3 * BUSY_STEPS
};
enum { STILL_ZERO, NOW_POSITIVE, NOW_NEGATIVE };

int plane_above(const grid_levels *of, const double *pyramid, int index)
{
    const double *c = pyramid + of->levels[index].offset;
    const int64_t count = grid_count(of->levels[index].grid);
    double largest = 0;
    FOR_EACH_REDUCING(i, count, reduction(max : largest))
        largest = fabs(c[i]) > largest ? fabs(c[i]) : largest;
    return largest ? (int)least(greatest(ilogb(largest) + 1L, LOWEST_PLANE), HIGHEST_PLANE)
                   : LOWEST_PLANE;
}

/* The magnitude that the earlier planes give, in their last bit, up to 3. */
static inline double known_size(double c, double per_earlier_bit)
{
    const double size = floor(fabs(c) * per_earlier_bit);
    return size < 3 ? size : 3;
}

static inline bool is_new(int64_t index, int64_t size) { return (index & 1) & (index != size - 1); }

/* Gives each node its context, and with `has_plane` its whole symbol. */
static void list_symbols(const grid_levels *of, const double *pyramid, int index, int plane,
                         bool has_plane, uint64_t *symbols)
{
    const grid nodes = of->levels[index].grid;
    const double *all = pyramid + of->levels[index].offset, per_bit = ldexp(1, -plane),
                 earlier = per_bit / 2;
    const int64_t is_coarsest = index == of->count, n = nodes.sizes[LAST];
    const tiling cut = tiling_of(nodes);
    FOR_TILES_OF_ROWS(tile, cut) {
        _Alignas(64) double busy[TILE_LANES];
        FOR_ROWS(r, cut, tile) {
            const double *restrict c = all + row_start(nodes, r);
            uint64_t *restrict own = symbols + row_start(nodes, r);
            const int64_t lanes = r.lanes, first = r.at[LAST];
            int64_t new_before_last = is_coarsest, stride = n;
            FOR_LANES(l, lanes)
                busy[l] = known_size(c[l - 1], earlier) + known_size(c[l + 1], earlier);
#pragma unroll
            for (int axis = LAST - 1; axis >= 0; axis--) {
                const int64_t size = nodes.sizes[axis], lanes_beside = size > 1 ? lanes : 0;
                const int64_t before = r.at[axis] ? -stride : stride,
                              after = r.at[axis] < size - 1 ? stride : -stride;
                FOR_LANES(l, lanes_beside)
                    busy[l] +=
                        known_size(c[l + before], earlier) + known_size(c[l + after], earlier);
                new_before_last += is_new(r.at[axis], size);
                stride *= size;
            }
            const int64_t new_indices = new_before_last;
            FOR_LANES(l, lanes) {
                const int64_t kind = least(new_indices + is_new(first + l, n), 3),
                              known = whole_number(known_size(c[l], earlier));
                const int64_t sum = whole_number(busy[l]),
                              step = least(sum < 4 ? sum : 3 + sum / 4, BUSY_STEPS - 1);
                const int64_t context = !kind   ? SHARED
                                        : known ? least(known, LATER_BIT)
                                                : FIRST_BIT + (kind - 1) * BUSY_STEPS + step;
                const double bits = floor(fabs(c[l]) * per_bit);
                const bool is_set = bits != 2 * floor(bits / 2);
                own[l] = has_plane ? symbol_of(context, is_set ? 1 + (!known & (c[l] < 0)) : 0)
                                   : (uint64_t)context;
            }
        }
    }
}

void encode_plane(bit_writer *to, const grid_levels *of, const double *pyramid, int index,
                  int plane, uint64_t *symbols)
{
    list_symbols(of, pyramid, index, plane, true, symbols);
    entropy_encode(to, symbols, &(int64_t){grid_count(of->levels[index].grid)}, 1, PLANE_CONTEXTS);
}

void decode_plane(bit_reader *from, const grid_levels *of, double *pyramid, int index, int plane,
                  uint64_t *symbols)
{
    const int64_t count = grid_count(of->levels[index].grid);
    SCOPED(entropy_decoder) numbers = {0};
    entropy_open(&numbers, from, PLANE_CONTEXTS);
    list_symbols(of, pyramid, index, plane, false, symbols);
    entropy_decode(&numbers, symbols, count);
    double *c = pyramid + of->levels[index].offset;
    const double bit = ldexp(1, plane);
    FOR_EACH(i, count)
        c[i] += symbols[i] == STILL_ZERO ? 0 : c[i] < 0 || symbols[i] == NOW_NEGATIVE ? -bit : bit;
}

/* Small magnitudes are commoner than large, so the estimate lies just below the middle. */
void estimate_level(const grid_levels *of, const double *pyramid, int index, int plane,
                    double *estimates)
{
    const int64_t first = of->levels[index].offset, count = grid_count(of->levels[index].grid);
    const double bit = ldexp(1, plane), per_bit = ldexp(1, -plane);
    FOR_EACH(i, count) {
        const double c = pyramid[first + i], bits = floor(fabs(c) * per_bit);
        estimates[first + i] = bits ? copysign((bits + 0.46875) * bit, c) : 0;
    }
}
