/* A table has a word for each rank of a grid: a number, a block's shape, or whether the rank needs
 * something. It spans only the axes along which it varies, and equal tables have one number. */
#pragma once

#include "core/shape.h"
#include "sketch/catalog.h"

typedef int32_t table_id;

/* The tables of all 0 and of all 1. */
enum { ON_NO_RANK, ON_ALL_RANKS };

typedef struct {
    int64_t at[MOST_AXES];
} grid_point;

typedef struct {
    int64_t sizes[MOST_AXES]; /* 1 beyond its axes; the last varies fastest */
    catalog tables, shapes;
    double work, most_work; /* in entries */
} rank_grid;

void rank_grid_open(rank_grid *made, shape sizes, double most_work);
void rank_grid_free(rank_grid *of);

/* Fails once the work passes its limit. */
bool spend(rank_grid *on, double entries);

grid_point point_of_rank(const rank_grid *in, int64_t rank);
int rank_of_point(const rank_grid *in, grid_point of);

static inline grid_point moved_to(grid_point from, int axis, int64_t position)
{
    from.at[axis] = position;
    return from;
}

/* Sets of axes are bits. */
int64_t count_points(const rank_grid *in, unsigned axes);

static inline bool next_point(const rank_grid *in, unsigned axes, grid_point *point)
{
    for (int axis = MOST_AXES - 1; axis >= 0; axis--) {
        if (!(axes >> axis & 1)) continue;
        if (++point->at[axis] < in->sizes[axis]) return true;
        point->at[axis] = 0;
    }
    return false;
}

/* Those that are at 0 on the other axes, in a table's order, until a failure. */
#define FOR_POINTS(point, in, axes)                                                            \
    for (grid_point point = {0},                                                               \
                    *point##_left = spend(in, (double)count_points(in, axes)) ? &point : NULL; \
         point##_left; point##_left = next_point(in, axes, &point) && !failed() ? &point : NULL)

typedef struct {
    int64_t *entries; /* after a word for the axes */
    int64_t strides[MOST_AXES];
    unsigned axes;
} grid_table;

grid_table table_at(const rank_grid *in, table_id of);

static inline int64_t *place_in_table(const grid_table *of, grid_point point)
{
    return of->entries + point.at[0] * of->strides[0] + point.at[1] * of->strides[1] +
           point.at[2] * of->strides[2] + point.at[3] * of->strides[3];
}

static inline int64_t entry_at(const grid_table *of, grid_point point)
{
    return *place_in_table(of, point);
}

int64_t look_up(const rank_grid *in, table_id table, grid_point point);
static inline unsigned axes_of(const rank_grid *in, table_id of) { return table_at(in, of).axes; }

/* All 0. It must be filed, which frees it. */
grid_table draft_table(rank_grid *in, unsigned axes);
table_id file_table(rank_grid *in, grid_table draft);

table_id uniform_table(rank_grid *in, int64_t entry);

/* A table's entry for a shape, and back. */
int64_t shape_entry(rank_grid *in, shape of);
shape shape_in(const rank_grid *in, int64_t entry);

/* Of a table of shapes. */
int64_t most_elements(rank_grid *in, table_id shapes);
