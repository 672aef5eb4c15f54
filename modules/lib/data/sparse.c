#include "data/sparse.h"

#include "core/kernel.h"

#include <math.h>

void sparse_share_evenly(sparse *matrix)
{
    matrix->by_rows = even_partition(matrix->rows);
    matrix->by_columns = even_partition(matrix->columns);
}

double sparse_share_bytes(const sparse *matrix, int ranks)
{
    return (8 * (double)matrix->rows +
            12 * fmin(matrix->planned_entries, (double)matrix->rows * (double)matrix->columns)) /
           ranks;
}

static void spell_out_ones(sparse *matrix)
{
    if (!matrix->is_pattern || matrix->values.size) return;
    const int64_t count = matrix->indices.count;
    matrix->values = buffer_of(count, sizeof(double));
    double *values = on_device(&matrix->values, WRITE);
    FOR_EACH(at, count) values[at] = 1;
}

sparse_view sparse_on_device(sparse *matrix)
{
    spell_out_ones(matrix);
    return (sparse_view){on_device(&matrix->starts, READ), on_device(&matrix->indices, READ),
                         on_device(&matrix->values, READ), matrix->by_rows.own.count,
                         matrix->by_columns.own.count};
}

sparse_view sparse_on_host(sparse *matrix)
{
    spell_out_ones(matrix);
    return (sparse_view){on_host(&matrix->starts, READ), on_host(&matrix->indices, READ),
                         on_host(&matrix->values, READ), matrix->by_rows.own.count,
                         matrix->by_columns.own.count};
}

sparse_view sparse_pattern_on_host(sparse *matrix)
{
    return (sparse_view){on_host(&matrix->starts, READ), on_host(&matrix->indices, READ), NULL,
                         matrix->by_rows.own.count, matrix->by_columns.own.count};
}

bool refuse_distant_column(const sparse *matrix)
{
    return fail(STEP_FAILED,
                "a rank's rows and their columns must lie within %d of its first, which those "
                "of this %ld x %ld matrix do not; use more ranks or a narrower band",
                INT32_MAX, matrix->rows, matrix->columns);
}

sparse sparse_of(int64_t rows, int64_t columns)
{
    sparse made = {rows, columns};
    sparse_share_evenly(&made);
    if (greatest(columns, divide_up(rows, comm_size())) > INT32_MAX)
        fail(STEP_FAILED,
             "a matrix of %ld x %ld cannot be computed: the limit is %d columns, and as many rows "
             "a rank",
             rows, columns, INT32_MAX);
    return made;
}

sparse sparse_copy(sparse *from)
{
    spell_out_ones(from);
    return (sparse){from->rows,
                    from->columns,
                    .by_rows = partition_copy(&from->by_rows),
                    .by_columns = partition_copy(&from->by_columns),
                    .starts = buffer_copy(&from->starts),
                    .indices = buffer_copy(&from->indices),
                    .values = buffer_copy(&from->values)};
}

void sparse_free(sparse *matrix)
{
    FREE_BUFFERS(&matrix->starts, &matrix->indices, &matrix->values);
    partition_free(&matrix->by_rows);
    partition_free(&matrix->by_columns);
}
