/* Entries reach the owner of their column in the order of their rows, which a stable sort keeps. */
#include "sparse/transpose.h"

#include "core/kernel.h"
#include "core/sort.h"
#include "ranks/delivery.h"

typedef struct {
    int64_t column, row;
    double value;
} triplet;

static buffer triplets_of(sparse *matrix)
{
    const sparse_view a = sparse_on_device(matrix);
    const int64_t first_row = matrix->by_rows.own.first,
                  first_column = matrix->by_columns.own.first;
    buffer made = buffer_of(matrix->indices.count, sizeof(triplet));
    triplet *all = on_device(&made, WRITE);
    FOR_EACH(row, a.rows)
        for (int64_t at = a.starts[row]; at < a.starts[row + 1]; at++)
            all[at] = (triplet){first_column + a.indices[at], first_row + row, a.values[at]};
    return made;
}

static int64_t deliver(buffer *triplets, const sparse *turned)
{
    int64_t count = 0, from_others = 0;
    triplet *all = deliver_to_owners(on_host(triplets, READ), triplets->count, sizeof *all,
                                     &turned->by_rows, &count);
    const range own = turned->by_columns.own;
    for (int64_t i = 0; i < count; i++)
        from_others += all[i].row < own.first || all[i].row >= own.first + own.count;
    buffer_free(triplets);
    *triplets = buffer_adopt((void *)&all, count, sizeof *all);
    return from_others;
}

sparse transpose_matrix(sparse *matrix, int64_t *received)
{
    sparse made = sparse_of(matrix->columns, matrix->rows);
    made.by_rows = partition_copy(&matrix->by_columns);
    made.by_columns = partition_copy(&matrix->by_rows);
    if (!all_ok()) return made;
    SCOPED(buffer) triplets = triplets_of(matrix);
    if (comm_size() > 1) *received += deliver(&triplets, &made);
    const triplet *all = on_device(&triplets, READ);
    const int64_t count = triplets.count, rows = made.by_rows.own.count;
    const int64_t first_row = made.by_rows.own.first, first_column = made.by_columns.own.first;

    SCOPED(buffer) keys = buffer_of(count, sizeof(int64_t));
    SCOPED(buffer) payloads = buffer_of(count, sizeof(int64_t));
    int64_t *row_of = on_device(&keys, WRITE), *order = on_device(&payloads, WRITE);
    FOR_EACH(i, count) row_of[i] = all[i].column - first_row, order[i] = i;
    sort_by_key(&keys, &payloads, bit_length(rows));
    order = on_device(&payloads, READ);

    made.starts = starts_of_sorted(&keys, rows);
    int32_t *indices = buffer_room(&made.indices, count, sizeof *indices);
    double *values = buffer_room(&made.values, count, sizeof *values);
    FOR_EACH(i, count) {
        indices[i] = (int32_t)(all[order[i]].row - first_column);
        values[i] = all[order[i]].value;
    }
    return made;
}
