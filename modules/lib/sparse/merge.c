#include "sparse/merge.h"

#include "core/kernel.h"
#include "sparse/conversions.h"

/* With no indices, it only counts. */
static inline int64_t merge_row(int64_t kind, const sparse_view *a, const sparse_view *b,
                                int64_t row, int32_t *indices, double *values)
{
    const int64_t a_end = a->starts[row + 1], b_end = b->starts[row + 1];
    int64_t count = 0;
    for (int64_t i = a->starts[row], j = b->starts[row]; i < a_end || j < b_end;) {
        const int64_t left = i < a_end ? a->indices[i] : INT64_MAX,
                      right = j < b_end ? b->indices[j] : INT64_MAX;
        const bool in_a = left <= right, in_b = right <= left;
        const double x = in_a ? a->values[i++] : 0, y = in_b ? b->values[j++] : 0;
        const double merged = kind == MERGE_SUM                       ? x + y
                              : kind == MERGE_DIFFERENCE              ? x - y
                              : kind == MERGE_PRODUCT                 ? x * y
                              : kind == MERGE_FIRST_OR_SECOND && in_a ? x
                                                                      : y;
        const bool stays = kind == MERGE_PRODUCT      ? in_a && in_b
                           : kind == MERGE_ONTO_FIRST ? in_a
                                                      : kind >= MERGE_PATTERNS || merged != 0;
        if (stays && indices) indices[count] = (int32_t)least(left, right), values[count] = merged;
        count += stays;
    }
    return count;
}

sparse merge_matrices(merge_kind kind, sparse *a, sparse *b)
{
    const sparse_view left = sparse_on_device(a), right = sparse_on_device(b);
    const int64_t how = kind;
    sparse made = {a->rows, a->columns, .by_rows = partition_copy(&a->by_rows),
                   .by_columns = partition_copy(&a->by_columns),
                   .starts = buffer_zeroed(left.rows + 1, sizeof(int64_t))};
    int64_t *starts = on_device(&made.starts, UPDATE);
    FOR_EACH(row, left.rows) starts[row + 1] = merge_row(how, &left, &right, row, NULL, NULL);
    make_room_for_entries(&made);
    int32_t *indices = on_device(&made.indices, WRITE);
    double *values = on_device(&made.values, WRITE);
    FOR_EACH(row, left.rows)
        merge_row(how, &left, &right, row, indices + starts[row], values + starts[row]);
    return made;
}

static inline int64_t diagonal_place(const sparse_view *a, int64_t row)
{
    return first_not_below(a->indices, a->starts[row], a->starts[row + 1], row);
}

sparse with_diagonal_added(sparse *a, const double *diagonal)
{
    const sparse_view given = sparse_on_device(a);
    sparse made = {a->rows,
                   a->columns,
                   a->grid,
                   .by_rows = partition_copy(&a->by_rows),
                   .by_columns = partition_copy(&a->by_columns),
                   .starts = buffer_zeroed(given.rows + 1, sizeof(int64_t))};
    int64_t *starts = on_device(&made.starts, UPDATE);
    FOR_EACH(row, given.rows) {
        const int64_t place = diagonal_place(&given, row), end = given.starts[row + 1];
        starts[row + 1] = end - given.starts[row] + (place == end || given.indices[place] != row);
    }
    make_room_for_entries(&made);
    int32_t *indices = on_device(&made.indices, WRITE);
    double *values = on_device(&made.values, WRITE);
    FOR_EACH(row, given.rows) {
        const int64_t place = diagonal_place(&given, row), before = starts[row] - given.starts[row],
                      after = starts[row + 1] - given.starts[row + 1];
        for (int64_t at = given.starts[row]; at < given.starts[row + 1]; at++) {
            indices[at + (at < place ? before : after)] = given.indices[at];
            values[at + (at < place ? before : after)] = given.values[at];
        }
        indices[place + before] = (int32_t)row;
        values[place + before] = diagonal[row] + (after == before ? given.values[place] : 0);
    }
    return made;
}
