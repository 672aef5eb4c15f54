#include "sparse/square_tiles.h"

#include "core/kernel.h"
#include "core/scan.h"

typedef struct {
    int32_t *indices;
    uint16_t *masks;
    double *values;
} tile_arrays;

/* Merges four rows. With no arrays, it only counts. */
TILE_FUNCTION int64_t walk_tiles(const sparse_view *of, int64_t tile_row, const tile_arrays *to,
                                 int64_t first)
{
    int64_t at[TILE_SIDE], ends[TILE_SIDE];
#pragma unroll
    for (int i = 0; i < TILE_SIDE; i++) {
        at[i] = of->starts[least(tile_row * TILE_SIDE + i, of->rows)];
        ends[i] = of->starts[least(tile_row * TILE_SIDE + i + 1, of->rows)];
    }
    for (int64_t tile = first;; tile++) {
        int64_t corner = INT64_MAX;
#pragma unroll
        for (int i = 0; i < TILE_SIDE; i++)
            if (at[i] < ends[i]) corner = least(corner, of->indices[at[i]] & -TILE_SIDE);
        if (corner == INT64_MAX) return tile - first;
        unsigned mask = 0;
        for (int j = 0; to && j < TILE_ELEMENTS; j++) to->values[tile * TILE_ELEMENTS + j] = 0;
#pragma unroll
        for (int i = 0; i < TILE_SIDE; i++) {
            for (; at[i] < ends[i] && of->indices[at[i]] < corner + TILE_SIDE; at[i]++) {
                const int64_t element = (int64_t)i * TILE_SIDE + of->indices[at[i]] - corner;
                mask |= 1U << element;
                if (to) to->values[tile * TILE_ELEMENTS + element] = of->values[at[i]];
            }
        }
        if (to) to->indices[tile] = (int32_t)(corner / TILE_SIDE), to->masks[tile] = (uint16_t)mask;
    }
}

void count_square_tiles(square_tiles *made, sparse_view of)
{
    const int64_t rows = divide_up(of.rows, TILE_SIDE);
    made->starts = buffer_zeroed(rows + 1, sizeof(int64_t));
    int64_t *starts = on_device(&made->starts, UPDATE);
    FOR_EACH(row, rows) starts[row + 1] = walk_tiles(&of, row, NULL, 0);
    made->count = running_totals(&made->starts);
}

void fill_square_tiles(square_tiles *made, sparse_view of)
{
    const int64_t *starts = on_device(&made->starts, READ);
    const tile_arrays to = {
        buffer_room(&made->indices, made->count, sizeof(int32_t)),
        buffer_room(&made->masks, made->count, sizeof(uint16_t)),
        buffer_room(&made->values, made->count * TILE_ELEMENTS, sizeof(double))};
    FOR_EACH(row, divide_up(of.rows, TILE_SIDE)) walk_tiles(&of, row, &to, starts[row]);
}

void square_tiles_free(square_tiles *of)
{
    FREE_BUFFERS(&of->starts, &of->indices, &of->masks, &of->values);
}
