/* Cuts a grid of four axes into tiles of rows. Lanes run along the last axis, and a long row is cut
 * into even pieces of at most TILE_LANES. */
#pragma once

#include "codec/lanes.h"
#include "core/shape.h"

/* Part of the format, whatever the arrays of a deck may come to have. */
enum { CODEC_AXES = 4, LAST = CODEC_AXES - 1 };

/* Leading axes that are not needed have size 1. */
typedef struct {
    int64_t sizes[CODEC_AXES];
} grid;

static inline int64_t grid_count(grid of)
{
    return of.sizes[0] * of.sizes[1] * of.sizes[2] * of.sizes[3];
}

typedef struct {
    grid grid;
    int64_t pieces, rows, tile_rows, tiles;
    int64_t lanes; /* of the longest piece */
} tiling;

typedef struct {
    int64_t at[CODEC_AXES]; /* of its first lane */
    int64_t lanes, piece, left;
} row;

/* A GPU wants many tiles, and a core enough work to pay for finding its place. */
static inline tiling tiling_of(grid whole)
{
    enum { CORE_TILE = 4096, GPU_TILE = 128 };
    if (!grid_count(whole)) return (tiling){whole, 1, 0, 1, 0};
    const int64_t pieces = divide_up(whole.sizes[LAST], TILE_LANES);
    const int64_t rows = grid_count(whole) / whole.sizes[LAST] * pieces;
    const int64_t lanes = divide_up(whole.sizes[LAST], pieces);
    const int64_t each =
        device_is_host() ? CORE_TILE * pieces / whole.sizes[LAST] : divide_up(GPU_TILE, lanes);
    return (tiling){whole, pieces, rows, each, divide_up(rows, each), lanes};
}

static inline row with_lanes(const tiling cut, const row placed)
{
    row of = placed;
    const int64_t length = cut.grid.sizes[LAST];
    of.at[LAST] = cut.pieces == 1 ? 0 : length * of.piece / cut.pieces;
    of.lanes = cut.pieces == 1 ? length : length * (of.piece + 1) / cut.pieces - of.at[LAST];
    return of;
}

static inline row first_row(tiling cut, int64_t tile)
{
    const int64_t *sizes = cut.grid.sizes, first = tile * cut.tile_rows, line = first / cut.pieces;
    return with_lanes(
        cut, (row){{line / sizes[2] / sizes[1], line / sizes[2] % sizes[1], line % sizes[2]},
                   .piece = first % cut.pieces,
                   .left = least(cut.tile_rows, cut.rows - first)});
}

static inline row next_row(const tiling cut, const row last)
{
    row of = last;
    of.left--;
    if (++of.piece == cut.pieces) {
        of.piece = 0;
        if (++of.at[2] == cut.grid.sizes[2]) {
            of.at[2] = 0;
            if (++of.at[1] == cut.grid.sizes[1]) of.at[1] = 0, of.at[0]++;
        }
    }
    return with_lanes(cut, of);
}

/* Where a place lies in a grid stored in C order. */
static inline int64_t flat_index(grid of, int64_t i, int64_t j, int64_t k, int64_t l)
{
    return ((i * of.sizes[1] + j) * of.sizes[2] + k) * of.sizes[3] + l;
}

static inline int64_t row_start(grid of, row r)
{
    return flat_index(of, r.at[0], r.at[1], r.at[2], r.at[3]);
}

#define FOR_TILES_OF_ROWS(tile, cut) FOR_NARROW_TILES(tile, (cut).tiles, (cut).lanes)

/* The lanes get a copy of the row, since they must not mention what controls a loop. */
#define FOR_ROWS(r, cut, tile)                                                       \
    for (row next_ = first_row(cut, tile); next_.left; next_ = next_row(cut, next_)) \
        for (bool once_ = true; once_; once_ = false)                                \
            for (const row r = next_; once_; once_ = false)
