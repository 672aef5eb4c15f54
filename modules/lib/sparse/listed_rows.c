#include "sparse/listed_rows.h"

#include "core/sum.h"

#include <math.h>

enum { CHUNK_ENTRIES = 16 * TILE_LANES };

void listing_add(row_listing *to, int64_t row, int64_t column, int64_t source)
{
    if (!to->rows.count || ((int32_t *)to->rows.items)[to->rows.count - 1] != row) {
        LIST_APPEND(&to->rows, int32_t, (int32_t)row);
        LIST_APPEND(&to->starts, int64_t, to->columns.count);
    }
    LIST_APPEND(&to->columns, int32_t, (int32_t)column);
    LIST_APPEND(&to->sources, int64_t, source);
}

void row_listing_free(row_listing *of)
{
    list_free(&of->rows);
    list_free(&of->starts);
    list_free(&of->columns);
    list_free(&of->sources);
}

static void cut_into_chunks(listed_rows *made)
{
    SCOPED(list) chunks = {0};
    const int64_t count = made->rows.count, *starts = on_host(&made->starts, READ);
    made->first_chunk = buffer_of(count + 1, sizeof(int64_t));
    int64_t *first_chunk = on_host(&made->first_chunk, WRITE);
    for (int64_t i = 0; i <= count && !failed(); i++) {
        first_chunk[i] = chunks.count;
        if (i == count || starts[i + 1] - starts[i] <= LONG_ROW) continue;
        for (int64_t at = starts[i]; at < starts[i + 1]; at += CHUNK_ENTRIES)
            LIST_APPEND(&chunks, range, at, least(CHUNK_ENTRIES, starts[i + 1] - at));
    }
    made->chunks = buffer_from_list(&chunks, sizeof(range));
}

void listed_rows_build(listed_rows *made, row_listing *listing, const double *source_values,
                       const double *column_scale, int64_t most_vectors)
{
    const int64_t entries = listing->columns.count;
    if (!entries) return;
    LIST_APPEND(&listing->starts, int64_t, entries);
    made->rows = buffer_from_list(&listing->rows, sizeof(int32_t));
    made->starts = buffer_from_list(&listing->starts, sizeof(int64_t));
    made->columns = buffer_from_list(&listing->columns, sizeof(int32_t));
    made->values = buffer_of(entries, sizeof(double));
    cut_into_chunks(made);
    made->chunk_sums = buffer_zeroed(made->chunks.count * most_vectors, sizeof(double));

    SCOPED(buffer) positions = buffer_from_list(&listing->sources, sizeof(int64_t));
    const int64_t *sources = on_device(&positions, READ);
    const int32_t *columns = on_device(&made->columns, READ);
    double *values = on_device(&made->values, WRITE);
    FOR_EACH(at, entries)
        values[at] = source_values[sources[at]] * (column_scale ? column_scale[columns[at]] : 1);

    /* Moved now, so that a product cannot fail. */
    buffer *rest[] = {&made->rows, &made->starts, &made->first_chunk, &made->chunks};
    for (int i = 0; i < COUNT_OF(rest); i++) on_device(rest[i], READ);
}

void listed_rows_free(listed_rows *of)
{
    FREE_BUFFERS(&of->rows, &of->starts, &of->columns, &of->values, &of->first_chunk, &of->chunks,
                 &of->chunk_sums);
}

static inline double term(bool absolute, double product)
{
    return absolute ? fabs(product) : product;
}

void add_listed_product(listed_rows *a, listed_terms how, listed_operand x, vector_block y)
{
    const int64_t count = a->rows.count, vectors = y.count, sum_count = a->chunks.count * vectors;
    if (!count) return;
    const int32_t *rows = on_device(&a->rows, READ), *columns = on_device(&a->columns, READ);
    const int64_t *starts = on_device(&a->starts, READ);
    const int64_t *first_chunk = on_device(&a->first_chunk, READ);
    const range *chunks = on_device(&a->chunks, READ);
    const double *values = on_device(&a->values, READ);
    double *chunk_sums = on_device(&a->chunk_sums, WRITE);

    FOR_TILES(index, sum_count) {
        if (how.halt && *how.halt) continue;
        double terms[1][TILE_LANES];
        const int64_t first = chunks[index / vectors].first, length = chunks[index / vectors].count;
        const int64_t steps = length / TILE_LANES, rest = length % TILE_LANES,
                      stride = x.element_stride;
        const double *own = x.first + index % vectors * x.vector_stride;
        FOR_LANES(lane, TILE_LANES) terms[0][lane] = 0;
        FOR_LANES(lane, rest) {
            const int64_t at = first + steps * TILE_LANES + lane;
            terms[0][lane] = term(how.absolute, values[at] * own[columns[at] * stride]);
        }
        FOR_STEPS_AND_LANES(k, steps, lane, TILE_LANES) {
            const int64_t at = first + k * TILE_LANES + lane;
            terms[0][lane] += term(how.absolute, values[at] * own[columns[at] * stride]);
        }
        tile_sums(terms, 1, chunk_sums + index);
    }
    for (int64_t j = 0; j < vectors && !failed(); j++) {
        const double *own = x.first + j * x.vector_stride, *own_sums = chunk_sums + j;
        const int64_t stride = x.element_stride;
        double *sums = vector_at(y, j);
        FOR_EACH(i, count) {
            if (how.halt && *how.halt) continue;
            double sum = 0;
            if (first_chunk[i] == first_chunk[i + 1])
                for (int64_t at = starts[i]; at < starts[i + 1]; at++)
                    sum += term(how.absolute, values[at] * own[columns[at] * stride]);
            for (int64_t chunk = first_chunk[i]; chunk < first_chunk[i + 1]; chunk++)
                sum += own_sums[chunk * vectors];
            sums[rows[i]] += how.factor * (how.row_scale ? how.row_scale[rows[i]] : 1) * sum;
        }
    }
}
