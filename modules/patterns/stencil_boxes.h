/* How a stencil's grid is cut into a box for each rank, and how a rank stores its box with a halo.
 * Here a grid always has three axes: planes, rows and the nodes of a row. */
#pragma once

#include "data/layout.h"

enum { GRID_AXES = 3, ROW_AXIS = GRID_AXES - 1, FARTHEST_OFFSET = 8 };

typedef enum { ZERO_BOUNDARY, NEAREST_BOUNDARY, PERIODIC_BOUNDARY } boundary_kind;

/* The nodes from `low` up to `high`, which are not included. */
typedef struct {
    int64_t low[GRID_AXES], high[GRID_AXES];
} region;

typedef struct {
    shape shape; /* as the user has it */
    int64_t sizes[GRID_AXES], boundaries[GRID_AXES], radii[GRID_AXES];
} stencil_grid;

/* A grid of two axes has planes of one row, so that a sweep goes through its rows in a wavefront.
 */
static inline int grid_axis(shape of, int axis) { return axis == of.axes - 1 ? ROW_AXIS : axis; }

typedef struct {
    stencil_grid grid;
    int64_t parts[GRID_AXES]; /* the ranks beyond their product have no box */
    list starts[GRID_AXES];   /* int64_t [parts + 1] */
    int64_t depth;            /* the steps that one exchange serves */
} grid_cut;

/* Into even parts. */
grid_cut cut_grid(stencil_grid grid, int ranks);
void grid_cut_free(grid_cut *of);

/* Collective. Moves the cuts along one axis to suit the speeds of the ranks, if that is worth it.
 */
bool balance_cut(grid_cut *of, double busy_seconds);

int64_t part_along(const grid_cut *of, int rank, int axis);
region region_of_rank(const grid_cut *of, int rank);
layout layout_of_cut(const grid_cut *of);

/* Whether the nodes beyond a box's ends along an axis come by exchange. Otherwise each step writes
 * the boundary as it goes. */
bool is_exchanged(const grid_cut *of, int axis);
int64_t halo_width(const grid_cut *of, int axis);

/* Node (i, j, k) of a rank's array lies at origin + i strides[0] + j strides[1] + k. */
typedef struct {
    int64_t origin, strides[GRID_AXES], words;
} padded_box;

padded_box padded_box_of(const grid_cut *of, int rank);

static inline int64_t region_count(region of)
{
    int64_t count = 1;
    for (int axis = 0; axis < GRID_AXES; axis++) count *= greatest(of.high[axis] - of.low[axis], 0);
    return count;
}

static inline int64_t wrapped(int64_t node, int64_t size) { return (node % size + size) % size; }
