#include "multigrid/cycle_matrix.h"

#include "core/scan.h"

typedef struct {
    node_view m;
    int64_t own_columns, margin, has_diagonal;
    const int32_t *band_at; /* NULL if there are no bands */
    int64_t reach;
} narrowing;

/* With bands, only what they leave over is in steps. Without, even the diagonal is, as a 0. */
static inline bool is_stepped(const narrowing *n, int64_t row, int64_t column)
{
    const int64_t offset = column > row ? column - row : row - column;
    return !n->band_at || column >= n->own_columns || offset > n->reach ||
           (offset && n->band_at[offset] < 0);
}

TILE_FUNCTION int64_t entries_of_row(const narrowing *n, int64_t height, int64_t row)
{
    const node_view *m = &n->m;
    const int64_t node = row / height;
    int64_t blocks = m->starts[node + 1] - m->starts[node];
#pragma clang loop vectorize(disable) unroll(disable)
    for (int64_t at = m->starts[node]; n->band_at && at < m->starts[node + 1]; at++)
        blocks -= !is_stepped(n, row, m->indices[at]);
    return blocks * m->width;
}

/* The first element of a column's node. */
static inline int64_t element_of(const narrowing *n, int64_t column, int64_t width)
{
    return column * width + (column < n->own_columns ? 0 : n->margin);
}

/* The slice is padded already. */
TILE_FUNCTION void write_entries(const narrowing *n, int64_t height, int64_t width, int64_t row,
                                 int32_t *restrict indices, float *restrict values)
{
    const node_view *m = &n->m;
    const int64_t node = row / height, i = row % height, diagonal = n->has_diagonal ? row : -1;
#pragma clang loop vectorize(disable) unroll(disable)
    for (int64_t at = m->starts[node], end = m->starts[node + 1], slot = 0; at < end; at++) {
        const int64_t column = m->indices[at];
        if (!is_stepped(n, row, column)) continue;
        for (int64_t j = 0; j < width; j++, slot += SLICE_LANES) {
            const int64_t element = element_of(n, column, width) + j;
            indices[slot] = (int32_t)element;
            values[slot] =
                (float)m->values[(at * height + i) * width + j] * (float)(element != diagonal);
        }
    }
}

static void store_slices(cycle_matrix *made, narrowing n)
{
    const int64_t rows = made->rows, slices = divide_up(rows, SLICE_LANES);
    made->starts = buffer_zeroed(slices + 1, sizeof(int64_t));
    int64_t *starts = on_device(&made->starts, UPDATE);
    FOR_EACH(slice, slices) {
        int64_t longest = 0;
        for (int64_t row = slice * SLICE_LANES; row < least((slice + 1) * SLICE_LANES, rows); row++)
            longest = greatest(longest, n.m.height == 1 ? entries_of_row(&n, 1, row)
                                                        : entries_of_row(&n, n.m.height, row));
        starts[slice + 1] = longest;
    }
    const int64_t slots = running_totals(&made->starts) * SLICE_LANES;
    made->indices = buffer_zeroed(slots, sizeof(int32_t));
    made->values = buffer_zeroed(slots, sizeof(float));
    int32_t *indices = on_device(&made->indices, UPDATE);
    float *values = on_device(&made->values, UPDATE);
    FOR_EACH(row, rows) {
        const int64_t slice = row / SLICE_LANES,
                      first = starts[slice] * SLICE_LANES + row % SLICE_LANES;
        if (starts[slice] == starts[slice + 1]) continue;
        if (n.m.height * n.m.width == 1)
            write_entries(&n, 1, 1, row, indices + first, values + first);
        else
            write_entries(&n, n.m.height, n.m.width, row, indices + first, values + first);
    }
}

static inline void write_blocks(const narrowing *n, int64_t row, const int64_t *starts,
                                int32_t *indices, float *values)
{
    enum { SIZE = BLOCK_SIDE * BLOCK_SIDE };
    const node_view *m = &n->m;
    const int64_t node = row * BLOCK_SIDE / m->height, top = row * BLOCK_SIDE % m->height;
    int64_t step = first_step_of(starts, row);
    for (int64_t at = m->starts[node]; at < m->starts[node + 1]; at++) {
        for (int64_t left = 0; left < m->width; left += BLOCK_SIDE, step += LOCKSTEP_LANES) {
            const int64_t element = element_of(n, m->indices[at], m->width) + left;
            const double *corner = m->values + (at * m->height + top) * m->width + left;
            const bool is_diagonal = n->has_diagonal && element == row * BLOCK_SIDE;
            indices[step] = (int32_t)element;
#pragma unroll
            for (int k = 0; k < SIZE; k++)
                values[step * SIZE + k] =
                    is_diagonal && k % (BLOCK_SIDE + 1) == 0
                        ? 0
                        : (float)corner[k / BLOCK_SIDE * m->width + k % BLOCK_SIDE];
        }
    }
    for (; step < end_of_steps(starts, row); step += LOCKSTEP_LANES) {
        indices[step] = 0;
        for (int k = 0; k < SIZE; k++) values[step * SIZE + k] = 0;
    }
}

static void store_blocks(cycle_matrix *made, narrowing n)
{
    const int64_t rows = made->rows / BLOCK_SIDE;
    made->starts = buffer_zeroed(rows + 1, sizeof(int64_t));
    int64_t *starts = on_device(&made->starts, UPDATE);
    FOR_EACH(row, rows) {
        int64_t longest = 0;
        for (int64_t k = row; row % LOCKSTEP_LANES == 0 && k < least(row + LOCKSTEP_LANES, rows);
             k++)
            longest =
                greatest(longest, entries_of_row(&n, n.m.height, k * BLOCK_SIDE) / BLOCK_SIDE);
        starts[row + 1] = longest * LOCKSTEP_LANES;
    }
    const int64_t steps = running_totals(&made->starts);
    int32_t *indices = buffer_room(&made->indices, steps, sizeof *indices);
    float *values = buffer_room(&made->values, steps * BLOCK_SIDE * BLOCK_SIDE, sizeof *values);
    FOR_EACH(row, rows) write_blocks(&n, row, starts, indices, values);
}

static void store_steps(cycle_matrix *made, narrowing n)
{
    (made->side == 1 ? store_slices : store_blocks)(made, n);
}

static cycle_matrix shaped_like(node_matrix *from, int64_t margin)
{
    const bool has_blocks = from->height % BLOCK_SIDE == 0 && from->width % BLOCK_SIDE == 0;
    if (local_columns(from) * from->width + margin > INT32_MAX)
        fail(STEP_FAILED, "a level of multigrid has over %d unknowns on one rank; use more ranks",
             INT32_MAX);
    return (cycle_matrix){has_blocks ? BLOCK_SIDE : 1, from->by_rows.own.count * from->height,
                          from->width, from->by_columns.own.count * from->width + margin};
}

cycle_matrix transfer_matrix(node_matrix *from, int64_t margin)
{
    cycle_matrix made = shaped_like(from, margin);
    store_steps(&made, (narrowing){nodes_on_device(from), from->by_columns.own.count, margin});
    return made;
}

cycle_matrix level_matrix(node_matrix *from)
{
    cycle_matrix made = shaped_like(from, 0);
    store_steps(&made, (narrowing){nodes_on_device(from), from->by_columns.own.count,
                                   .has_diagonal = true});
    return made;
}

cycle_matrix banded_level_matrix(node_matrix *from, tiled_matrix *tiled)
{
    bands *wide = &tiled->bands;
    const bands shape = {wide->reach, wide->stride, wide->mirror};
    const int64_t margin = cycle_margin(&(cycle_matrix){.bands = shape});
    cycle_matrix made = shaped_like(from, margin);
    made.bands = shape;
    made.bands.offsets = buffer_copy(&wide->offsets);
    const int64_t shift = margin - vector_margin(tiled), count = wide->values.count + shift;
    const double *values = on_device(&wide->values, READ);
    float *narrow = buffer_room(&made.bands.values, count, sizeof *narrow);
    FOR_EACH(i, count) narrow[i] = i < shift ? 0 : (float)values[i - shift];
    on_device(&made.bands.offsets, READ);
    if (tiled->jagged.values.count || tiled->long_rows.values.count || from->ghosts.ghost_count)
        store_steps(&made, (narrowing){nodes_on_device(from), from->by_columns.own.count, margin,
                                       true, on_device(&wide->band_at, READ), wide->reach});
    return made;
}

void cycle_matrix_free(cycle_matrix *of)
{
    FREE_BUFFERS(&of->starts, &of->indices, &of->values, &of->bands.offsets, &of->bands.values);
    halo_free(&of->ghosts);
    *of = (cycle_matrix){0};
}

cycle_view cycle_matrix_on_device(cycle_matrix *of)
{
    cycle_view view = {of->rows, .band_count = of->bands.offsets.count,
                       .band_stride = of->bands.stride};
    if (of->starts.count) {
        view.starts = on_device(&of->starts, READ);
        view.indices = on_device(&of->indices, READ);
        view.values = on_device(&of->values, READ);
    }
    if (view.band_count && !failed()) {
        view.band_offsets = on_device(&of->bands.offsets, READ);
        view.bands = (const float *)on_device(&of->bands.values, READ) + cycle_margin(of);
        view.mirrors = view.bands + of->bands.mirror;
    }
    return view;
}
