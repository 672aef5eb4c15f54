/* Stores neighbouring rows under one list of columns. The unknowns of a finite-element node have
 * the same pattern, so there one index and one element of x serve several entries. */
#include "sparse/matrix.h"

/* Walks the union of a group's own columns. Returns the pairs that it takes; with `columns`, it
 * also writes them and their values. */
static inline __attribute__((always_inline)) int64_t merge_group(const sparse_view *a,
                                                                 int64_t group, const double *scale,
                                                                 int32_t *columns, double *values)
{
    const int64_t first = group * GROUP_LANES;
    int64_t at[GROUP_LANES], end[GROUP_LANES], count = 0;
#pragma unroll
    for (int i = 0; i < GROUP_LANES; i++) {
        at[i] = a->starts[least(first + i, a->rows)];
        end[i] = a->starts[least(first + i + 1, a->rows)];
        while (at[i] < end[i] && a->indices[at[i]] < 0) at[i]++;
    }
    for (;; count++) {
        int64_t heads[GROUP_LANES], column = a->rows;
#pragma unroll
        for (int i = 0; i < GROUP_LANES; i++) {
            heads[i] = at[i] < end[i] ? a->indices[at[i]] : a->rows;
            column = least(column, heads[i]);
        }
        const bool is_padding = column == a->rows;
        if (is_padding && count % 2 == 0) return count / 2;
        if (columns) columns[count] = is_padding ? 0 : (int32_t)column;
#pragma unroll
        for (int i = 0; i < GROUP_LANES; i++) {
            const bool is_here = heads[i] == column && !is_padding;
            if (columns)
                values[count * GROUP_LANES + i] =
                    is_here && first + i != column
                        ? scale[first + i] * a->values[at[i]] * scale[column]
                        : 0;
            at[i] += is_here;
        }
    }
}

bool row_groups_pay(scaled_matrix *a, double left_over)
{
    enum { SAMPLED_GROUPS = 64, CACHE_BYTES = 16 << 20 };
    const sparse_view pattern = {on_host(&a->source->starts, READ),
                                 on_host(&a->source->indices, READ), .rows = a->rows};
    const int64_t groups = divide_up(a->rows, GROUP_LANES), samples = least(groups, SAMPLED_GROUPS);
    if (failed() || !samples) return false;
    int64_t pairs = 0;
    for (int64_t k = 0; k < samples; k++)
        pairs += merge_group(&pattern, sample_of(k, samples, groups), NULL, NULL, NULL);

    /* Instructions and bytes a row. Instructions decide while the matrix stays in cache. */
    const double columns = 2 * (double)pairs / (double)samples / GROUP_LANES;
    const double band_count = (double)a->bands.offsets.count;
    const double bytes = columns * (4 + 8 * GROUP_LANES),
                 other_bytes = 8 * band_count + 12 * left_over;
    const bool is_quicker = 3.5 * columns < 0.75 * (1.7 * band_count + 3.75 * left_over);
    if (!is_quicker || (bytes > other_bytes && bytes * (double)a->rows > CACHE_BYTES)) return false;
    for (int64_t row = 0; row < a->rows; row++)
        if (pattern.starts[row + 1] - pattern.starts[row] > LONG_ROW) return false;
    return true;
}

void store_row_groups(scaled_matrix *a)
{
    row_groups *made = &a->groups;
    const int64_t groups = a->tiles * TILE_ROWS / GROUP_LANES;
    const sparse_view source = sparse_on_device(a->source);
    made->starts = buffer_of(groups + 1, sizeof(int64_t));
    int64_t *counts = on_device(&made->starts, WRITE);
    FOR_EACH(group, groups) counts[group + 1] = merge_group(&source, group, NULL, NULL, NULL);
    int64_t *summed = on_host(&made->starts, UPDATE);
    const int64_t pairs = failed() ? 0 : counts_to_starts(summed, groups);

    made->columns = buffer_of(2 * pairs, sizeof(int32_t));
    made->values = buffer_of(2 * pairs * GROUP_LANES, sizeof(double));
    const int64_t *starts = on_device(&made->starts, READ);
    int32_t *columns = on_device(&made->columns, WRITE);
    double *values = on_device(&made->values, WRITE);
    const double *scale = on_device(&a->scale, READ);
    FOR_EACH(group, groups) {
        const int64_t first = 2 * starts[group];
        merge_group(&source, group, scale, columns + first, values + first * GROUP_LANES);
    }
}
