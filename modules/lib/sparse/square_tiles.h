/* A matrix as dense 4 x 4 tiles, in compressed rows of tiles (Chen's thesis, 2015). */
#pragma once

#include "data/sparse.h"

enum { TILE_SIDE = 4, TILE_ELEMENTS = TILE_SIDE * TILE_SIDE };

/* Element (i, j) of a tile is its 4 i + j, and is an entry if that bit of its mask is set. */
typedef struct {
    int64_t count;
    buffer starts, indices, masks, values; /* int64_t, int32_t, uint16_t, double [16] */
} square_tiles;

/* The first sets the starts and the count, and the second the rest. */
void count_square_tiles(square_tiles *made, sparse_view of);
void fill_square_tiles(square_tiles *made, sparse_view of);

void square_tiles_free(square_tiles *of);
