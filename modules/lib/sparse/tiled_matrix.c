#include "sparse/tiled_matrix.h"

void tiled_matrix_free(tiled_matrix *of)
{
    FREE_BUFFERS(&of->diagonal, &of->bands.offsets, &of->bands.band_at, &of->bands.values,
                 &of->jagged.first_step, &of->jagged.step_starts, &of->jagged.lane_rows,
                 &of->jagged.columns, &of->jagged.values, &of->groups.starts, &of->groups.columns,
                 &of->groups.values);
    listed_rows_free(&of->long_rows);
}

vector_block tiled_vector_room(const tiled_matrix *a, int64_t count, buffer *storage)
{
    const int64_t margin = vector_margin(a), columns = a->given->source->by_columns.own.count;
    const int64_t stride = staggered(greatest(a->tiles * TILE_ROWS, columns) + margin);
    *storage = buffer_of(margin + count * stride, sizeof(double));
    double *first = on_device(storage, WRITE);
    return (vector_block){first ? first + margin : NULL, count, stride};
}

vector_block tiled_vectors(const tiled_matrix *a, int64_t count, buffer *storage)
{
    const vector_block made = tiled_vector_room(a, count, storage);
    double *all = on_device(storage, WRITE);
    const int64_t length = storage->count;
    FOR_EACH(i, length) all[i] = 0;
    return made;
}

void clear_margins(const tiled_matrix *a, vector_block of)
{
    const int64_t margin = vector_margin(a), rows = a->rows, gap = of.stride - rows;
    FOR_EACH(i, margin) of.first[i - margin] = 0;
    FOR_EACH(i, of.count * gap) vector_at(of, i / gap)[rows + i % gap] = 0;
}

entry_source entry_source_of(const tiled_matrix *of, sparse_view side)
{
    return (entry_source){side, of->options.row_scale, of->options.column_scale,
                          of->diagonal_form != NO_DIAGONAL};
}
