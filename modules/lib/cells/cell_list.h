/* Points sorted by cells at least as wide as a distance, so that those within it lie in
 * neighbouring cells. Where most cells of the space would be empty, they share buckets by a hash.
 */
#pragma once

#include "core/buffer.h"
#include "core/random.h"

#include <math.h>

enum { SPACE_AXES = 3 };

/* A space of fewer axes has its points at 0 along the rest. */
typedef struct {
    double periods[SPACE_AXES]; /* 0 along an axis that is open */
    double origins[SPACE_AXES], inverse_widths[SPACE_AXES];
    int64_t cells[SPACE_AXES];
    uint64_t strides[SPACE_AXES]; /* a cell's key is the sum of its coordinates times these, modulo
                                     2^64 */
    int64_t hash_bits;            /* 0 if a key is its bucket */
} cell_grid;

typedef struct {
    double at[SPACE_AXES]; /* wrapped */
    int64_t number;
} listed_point;

typedef struct {
    cell_grid grid;
    buffer starts; /* int64_t [buckets + 1] */
    buffer points; /* listed_point, by bucket and then by number */
} cell_list;

/* Not collective. The positions are on the device, and must be finite. */
cell_list cell_list_of(const double *positions, int64_t count, int axes, double distance,
                       const double *periods);
void cell_list_free(cell_list *of);

/* For a plan. */
static inline double cell_list_bytes(double points)
{
    return points * (sizeof(listed_point) + 6 * sizeof(int64_t));
}

static inline int64_t cell_along(const cell_grid *of, int axis, double x)
{
    return least((int64_t)((x - of->origins[axis]) * of->inverse_widths[axis]),
                 of->cells[axis] - 1);
}

static inline uint64_t key_of_point(const cell_grid *of, const double at[SPACE_AXES])
{
    return cell_along(of, 0, at[0]) * of->strides[0] + cell_along(of, 1, at[1]) * of->strides[1] +
           cell_along(of, 2, at[2]) * of->strides[2];
}

static inline int64_t bucket_of_key(const cell_grid *of, uint64_t key)
{
    return (int64_t)(of->hash_bits ? scramble(key) >> (64 - of->hash_bits) : key);
}

/* The cells beside one along an axis, and itself, each once. Pass each to wrapped_cell(). */
static inline range cells_around(const cell_grid *of, int axis, int64_t cell)
{
    const int64_t count = of->cells[axis], first = greatest(cell - 1, 0);
    if (of->periods[axis] > 0) return count >= 3 ? (range){cell - 1, 3} : (range){0, count};
    return (range){first, least(cell + 2, count) - first};
}

static inline uint64_t wrapped_cell(const cell_grid *of, int axis, int64_t cell)
{
    return cell < 0 ? of->cells[axis] - 1 : cell == of->cells[axis] ? 0 : cell;
}

/* To the nearest image. */
static inline double squared_distance(const cell_grid *of, const double a[SPACE_AXES],
                                      const double b[SPACE_AXES])
{
    double sum = 0;
#pragma unroll
    for (int axis = 0; axis < SPACE_AXES; axis++) {
        const double direct = fabs(a[axis] - b[axis]), around = fabs(of->periods[axis] - direct);
        const double gap = around < direct ? around : direct;
        sum = fma(gap, gap, sum);
    }
    return sum;
}
