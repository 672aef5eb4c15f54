#include "sparse/tiling.h"

#include "sparse/bands.h"
#include "sparse/row_groups.h"

tiled_matrix tiled_matrix_of(sparse_operator *given, tiling_options options)
{
    const int64_t rows = given->source->by_rows.own.count;
    tiled_matrix made = {given, options, rows, divide_up(rows, TILE_ROWS)};
    if (rows == given->source->by_columns.own.count)
        made.diagonal_form = options.has_unit_diagonal ? UNIT_DIAGONAL : STORED_DIAGONAL;
    return made;
}

static void store_diagonal(tiled_matrix *a)
{
    a->diagonal = buffer_zeroed(a->tiles * TILE_ROWS, sizeof(double));
    const entry_source from = entry_source_of(a, sparse_on_device(a->given->source));
    double *diagonal = on_device(&a->diagonal, UPDATE);
    FOR_EACH(row, from.a.rows)
        diagonal[row] = scaled_entry(&from, row, row, sparse_entry(from.a, row, row));
}

void tiled_matrix_fill(tiled_matrix *a)
{
    if (a->diagonal_form == STORED_DIAGONAL) store_diagonal(a);
    if (row_groups_pay(a, choose_bands(a))) {
        buffer_free(&a->bands.offsets);
        a->bands.reach = 0;
        store_row_groups(a);
    } else {
        store_bands_and_rest(a);
    }
}
