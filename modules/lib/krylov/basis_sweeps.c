#include "krylov/basis_sweeps.h"

#include "krylov/lanes.h"

enum { STRETCH_ROWS = STRETCH_TILES * TILE_ROWS, SIDE_BY_SIDE = TILE_LANES / WARP_LANES };

static inline int64_t rows_of_stretch(const vectors *v, int64_t stretch)
{
    return least(v->tiles - stretch * STRETCH_TILES, STRETCH_TILES) * TILE_ROWS;
}

#define REAL float
#include "krylov/basis_template.h"

#define REAL double
#include "krylov/basis_template.h"
