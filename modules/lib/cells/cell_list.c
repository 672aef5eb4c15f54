#include "cells/cell_list.h"

#include "core/kernel.h"
#include "core/real_bits.h"
#include "core/sort.h"

static inline double wrapped_position(double x, double period)
{
    const double within = period > 0 ? fma(-floor(x / period), period, x) : x;
    return period > 0 && within < 0 ? fmax(within + period, 0)
           : period > 0             ? fmin(within, period)
                                    : x;
}

/* A cell is wider than the distance by more than a coordinate's rounding. */
static void cut_axis(cell_grid *grid, int axis, const double *positions, int64_t count,
                     int64_t axes, double distance)
{
    int64_t low = INT64_MAX, high = INT64_MIN;
    const int64_t searched = grid->periods[axis] > 0 ? 0 : count;
    FOR_EACH_REDUCING(i, searched, reduction(min : low) reduction(max : high)) {
        low = least(low, order_of_real(positions[i * axes + axis]));
        high = greatest(high, order_of_real(positions[i * axes + axis]));
    }
    grid->origins[axis] = low <= high ? real_of_order(low) : 0;
    const double extent =
        low <= high ? real_of_order(high) - grid->origins[axis] : grid->periods[axis];
    if (!isfinite(extent)) fail(STEP_FAILED, "the positions lie too far apart to subtract");
    const double cells = fmax(floor(extent / (distance * (1 + 0x1p-40) + extent * 0x1p-48)), 1);
    grid->cells[axis] = failed() ? 1 : (int64_t)cells;
    grid->inverse_widths[axis] = cells > 1 ? cells / extent : 0;
}

/* Returns the buckets. */
static int64_t choose_keys(cell_grid *grid, int64_t count)
{
    const int64_t *cells = grid->cells;
    if ((double)cells[0] * (double)cells[1] * (double)cells[2] <= 2 * (double)count + 64) {
        grid->strides[2] = 1;
        grid->strides[1] = cells[2];
        grid->strides[0] = cells[1] * cells[2];
        return cells[0] * cells[1] * cells[2];
    }
    for (int axis = 0; axis < SPACE_AXES; axis++) grid->strides[axis] = random_bits(0, axis) | 1;
    grid->hash_bits = bit_length(count);
    return 1L << grid->hash_bits;
}

static inline listed_point point_at(const cell_grid *grid, const double *positions, int64_t axes,
                                    int64_t i)
{
    listed_point made = {.number = i};
#pragma unroll
    for (int axis = 0; axis < SPACE_AXES; axis++)
        made.at[axis] =
            axis < axes ? wrapped_position(positions[i * axes + axis], grid->periods[axis]) : 0;
    return made;
}

cell_list cell_list_of(const double *positions, int64_t count, int axes, double distance,
                       const double *periods)
{
    cell_list made = {{.cells = {1, 1, 1}}};
    for (int axis = 0; axis < axes; axis++) {
        made.grid.periods[axis] = periods[axis];
        cut_axis(&made.grid, axis, positions, count, axes, distance);
    }
    const int64_t buckets = choose_keys(&made.grid, count), width = axes;
    const cell_grid grid = made.grid;
    SCOPED(buffer) keys = buffer_of(count, sizeof(int64_t));
    SCOPED(buffer) payloads = buffer_of(count, sizeof(int64_t));
    int64_t *bucket = on_device(&keys, WRITE), *order = on_device(&payloads, WRITE);
    FOR_EACH(i, count) {
        const listed_point one = point_at(&grid, positions, width, i);
        bucket[i] = bucket_of_key(&grid, key_of_point(&grid, one.at));
        order[i] = i;
    }
    sort_by_key(&keys, &payloads, bit_length(buckets));
    order = on_device(&payloads, READ);
    listed_point *points = buffer_room(&made.points, count, sizeof *points);
    FOR_EACH(i, count) points[i] = point_at(&grid, positions, width, order[i]);
    made.starts = starts_of_sorted(&keys, buckets);
    return made;
}

void cell_list_free(cell_list *of) { FREE_BUFFERS(&of->starts, &of->points); }
