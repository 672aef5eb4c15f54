#include "codec/planes.h"

#include "core/sum.h"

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
enum { STILL_ZERO, NOW_POSITIVE, NOW_NEGATIVE, PLANE_LETTERS = 4 };

const alphabet plane_alphabet = {PLANE_CONTEXTS, PLANE_LETTERS};

enum { MAGNITUDE_STEPS = 64, MAGNITUDE_NODES = MAGNITUDE_STEPS * TILE_LANES };

typedef struct {
    const double *coefficients;
    int64_t count;
    double *of_tiles;
} magnitude_task;

TILE_FUNCTION void magnitude_of_tile(const magnitude_task *task, int64_t tile)
{
    double largest[TILE_LANES];
    const double *c = task->coefficients + tile * MAGNITUDE_NODES;
    const int64_t count = least(MAGNITUDE_NODES, task->count - tile * MAGNITUDE_NODES);
    FOR_LANES(l, TILE_LANES) largest[l] = 0;
    FOR_STEPS_AND_LANES(k, divide_up(count, TILE_LANES), l, TILE_LANES) {
        const double size = k * TILE_LANES + l < count ? fabs(c[k * TILE_LANES + l]) : 0;
        largest[l] = size > largest[l] ? size : largest[l];
    }
    tile_greatest(largest, &task->of_tiles[tile]);
}

TASK_KERNEL(measure_magnitudes, magnitude_of_tile, magnitude_task, TILE_LANES)

int64_t magnitude_tiles(const level *of)
{
    return divide_up(grid_count(of->grid), MAGNITUDE_NODES);
}

void find_magnitudes(turn when, const level *of, const double *pyramid, double *of_tiles)
{
    const magnitude_task task = {pyramid + of->offset, grid_count(of->grid), of_tiles};
    ADD_TASK(when, measure_magnitudes, magnitude_tiles(of), task);
}

int plane_above(const level *of, const double *of_tiles)
{
    double largest = 0;
    FOR_ALL(one, of_tiles, magnitude_tiles(of)) largest = fmax(largest, *one);
    return largest ? (int)least(greatest(ilogb(largest) + 1L, LOWEST_PLANE), HIGHEST_PLANE)
                   : LOWEST_PLANE;
}

/* The magnitude that the earlier planes give, in their last bit, up to 3. */
static inline int32_t known_size(double c, double per_earlier_bit)
{
    const double size = fabs(c) * per_earlier_bit;
    return (int32_t)(size < 3 ? size : 3);
}

/* least() in 32 bits, which doubles a vector's lanes. */
static inline int32_t at_most(int32_t n, int32_t limit) { return n < limit ? n : limit; }

static inline bool is_new(int32_t index, int32_t size) { return (index & 1) & (index != size - 1); }

typedef struct {
    tiling cut;
    const double *coefficients;
    double per_bit;
    int64_t is_coarsest, has_plane;
    uint16_t *letters;
} listing_task;

/* Gives each node its context, and with `has_plane` its whole letter. */
TILE_FUNCTION void list_tile(const listing_task *task, int64_t tile)
{
    FOR_ROWS(r, &task->cut, tile) {
        _Alignas(64) int32_t busy[ROW_LANES];
        const grid *nodes = &task->cut.grid;
        const double *restrict c = task->coefficients + row_start(nodes, r);
        uint16_t *restrict own = task->letters + row_start(nodes, r);
        const double per_bit = task->per_bit, earlier = per_bit / 2;
        const int64_t first = r.at[LAST], n = nodes->sizes[LAST];
        const bool has_plane = task->has_plane;
        int32_t new_indices = (int32_t)task->is_coarsest;
        int64_t stride = n;
        const int64_t farthest = r.at[1] + 1 < nodes->sizes[1] ? nodes->sizes[2] * n : 0;
        prefetch_later(c + farthest, r.lanes);
        FOR_ROW_LANES(l, r.lanes)
            busy[l] = known_size(c[l - 1], earlier) + known_size(c[l + 1], earlier);
#pragma unroll
        for (int axis = LAST - 1; axis >= 0; axis--) {
            const int64_t size = nodes->sizes[axis], lanes_beside = size > 1 ? r.lanes : 0;
            const int64_t before = r.at[axis] ? -stride : stride,
                          after = r.at[axis] < size - 1 ? stride : -stride;
            FOR_ROW_LANES(l, lanes_beside)
                busy[l] += known_size(c[l + before], earlier) + known_size(c[l + after], earlier);
            new_indices += is_new((int32_t)r.at[axis], (int32_t)size);
            stride *= size;
        }
        FOR_ROW_LANES(l, r.lanes) {
            const int32_t kind = at_most(new_indices + is_new((int32_t)(first + l), (int32_t)n), 3),
                          known = known_size(c[l], earlier);
            const int32_t sum = busy[l],
                          step = at_most(sum < 4 ? sum : 3 + (sum >> 2), BUSY_STEPS - 1);
            const int32_t context = !kind   ? SHARED
                                    : known ? at_most(known, LATER_BIT)
                                            : FIRST_BIT + (kind - 1) * BUSY_STEPS + step;
            const double bits = floor(fabs(c[l]) * per_bit);
            const bool is_set = bits != 2 * floor(bits / 2);
            own[l] = has_plane ? context * PLANE_LETTERS + (is_set ? 1 + (!known & (c[l] < 0)) : 0)
                               : context;
        }
    }
}

TASK_KERNEL(list_rows, list_tile, listing_task, TILE_LANES)

static void list_letters(turn when, const grid_levels *of, const double *pyramid, int index,
                         int plane, bool has_plane, uint16_t *letters)
{
    const level *own = &of->levels[index];
    const listing_task task = {tiling_of(own->grid),
                               pyramid + own->offset,
                               ldexp(1, -plane),
                               index == of->count,
                               has_plane,
                               letters};
    ADD_TASK(when, list_rows, task.cut.tiles, task);
}

void list_plane(turn when, const grid_levels *of, const double *pyramid, int index, int plane,
                uint16_t *letters)
{
    list_letters(when, of, pyramid, index, plane, true, letters);
}

/* One plane of a level, from its numbers or from coefficients. */
typedef struct {
    const void *from;
    double *to, bit, per_bit;
    int64_t count;
} plane_task;

static plane_task plane_task_of(const level *of, const void *from, double *pyramid, int plane)
{
    return (plane_task){from, pyramid + of->offset, ldexp(1, plane), ldexp(1, -plane),
                        grid_count(of->grid)};
}

TILE_FUNCTION void add_tile(const plane_task *task, int64_t tile)
{
    const uint64_t *numbers = (const uint64_t *)task->from + tile * TILE_NODES;
    double *c = task->to + tile * TILE_NODES;
    const double bit = task->bit;
    FOR_LANES(i, least(TILE_NODES, task->count - tile * TILE_NODES))
        c[i] += numbers[i] == STILL_ZERO ? 0 : c[i] < 0 || numbers[i] == NOW_NEGATIVE ? -bit : bit;
}

TASK_KERNEL(add_plane, add_tile, plane_task, TILE_LANES)

void decode_plane(turn *series, bit_reader *from, const grid_levels *of, double *pyramid, int index,
                  int plane, symbols room)
{
    const plane_task task = plane_task_of(&of->levels[index], room.numbers, pyramid, plane);
    SCOPED(entropy_decoder) numbers = {0};
    entropy_open(&numbers, from, PLANE_CONTEXTS);
    list_letters(take_turn(series), of, pyramid, index, plane, false, room.letters);
    entropy_decode(take_turn(series), &numbers, room, task.count);
    ADD_TASK(take_turn(series), add_plane, divide_up(task.count, TILE_NODES), task);
    hold_decoder(*series, &numbers);
}

/* Small magnitudes are commoner than large, so the estimate lies just below the middle. */
TILE_FUNCTION void estimate_tile(const plane_task *task, int64_t tile)
{
    const double *c = (const double *)task->from + tile * TILE_NODES;
    double *estimates = task->to + tile * TILE_NODES;
    const double bit = task->bit, per_bit = task->per_bit;
    FOR_LANES(i, least(TILE_NODES, task->count - tile * TILE_NODES)) {
        const double bits = floor(fabs(c[i]) * per_bit);
        estimates[i] = bits ? copysign((bits + 0.46875) * bit, c[i]) : 0;
    }
}

TASK_KERNEL(estimate_values, estimate_tile, plane_task, TILE_LANES)

void estimate_level(turn when, const level *of, const double *pyramid, int plane, double *estimates)
{
    const plane_task task = plane_task_of(of, pyramid + of->offset, estimates, plane);
    ADD_TASK(when, estimate_values, divide_up(task.count, TILE_NODES), task);
}
