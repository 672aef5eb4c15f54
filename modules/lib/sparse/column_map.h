/* The columns that one rank's rows of a matrix may touch: all of its own, and its ghosts, in rising
 * order. A product takes the matching rows of its right operand in that order, so its sums do not
 * depend on the ranks. */
#pragma once

#include "data/sparse.h"
#include "ranks/halo.h"

typedef struct {
    bool is_built;
    int64_t before, own; /* the ghosts that precede the own columns, and those */
    buffer places;       /* int32_t [entries]; on one rank the indices serve */
    halo ghosts;
    int64_t words_received;
} column_map;

void column_map_free(column_map *of);

/* Collective, and builds the map unless that has been done. The matrix on the device, with places
 * for its indices. Its values are left out. */
sparse_view mapped_pattern(sparse *matrix, column_map *map);

/* Collective. From each rank's own rows of 8-byte words, those at the map's places. */
const void *mapped_rows(column_map *map, const void *own_rows, int64_t width, buffer *room);

/* Collective, and the other way: each own row becomes the sum of what all ranks hold for it. */
void sum_at_owners(column_map *map, const double *mapped, int64_t width, double *own_rows);

/* Collective. As mapped_rows(), of a sparse matrix, whose indices then count from column 0. */
sparse_view mapped_sparse_rows(column_map *map, sparse *matrix, sparse *room);
