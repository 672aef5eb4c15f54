#include "sparse/row_groups.h"

#include "core/random.h"
#include "core/scan.h"

/* A group's columns are found in windows, as the bits of a word. */
enum { WINDOW_COLUMNS = 64 };

typedef struct {
    int64_t at[GROUP_LANES], end[GROUP_LANES]; /* each row's entries that are left */
} group_walk;

/* Past the last own column, if none is left. */
static inline int64_t next_column(const sparse_view *a, const group_walk *walk)
{
    int64_t column = a->columns;
#pragma unroll
    for (int i = 0; i < GROUP_LANES; i++)
        if (walk->at[i] < walk->end[i]) column = least(column, a->indices[walk->at[i]]);
    return column;
}

/* Walks the union of a group's own columns. Returns the pairs that it takes; with `columns`, it
 * also writes them, and their values over zeros. */
static inline __attribute__((always_inline)) int64_t merge_group(const entry_source *from,
                                                                 int64_t group, int32_t *columns,
                                                                 double *values)
{
    const sparse_view *a = &from->a;
    const int64_t first = group * GROUP_LANES;
    group_walk walk;
#pragma unroll
    for (int i = 0; i < GROUP_LANES; i++) {
        walk.at[i] = a->starts[least(first + i, a->rows)];
        walk.end[i] = a->starts[least(first + i + 1, a->rows)];
        while (walk.at[i] < walk.end[i] && a->indices[walk.at[i]] < 0) walk.at[i]++;
    }
    int64_t count = 0;
    for (int64_t low = next_column(a, &walk); low < a->columns; low = next_column(a, &walk)) {
        const int64_t high = least(low + WINDOW_COLUMNS, a->columns);
        uint64_t present = 0;
        int32_t taken[GROUP_LANES];
#pragma unroll
        for (int i = 0; i < GROUP_LANES; i++) {
            const int64_t start = walk.at[i];
            for (; walk.at[i] < walk.end[i] && a->indices[walk.at[i]] < high; walk.at[i]++)
                present |= 1UL << (a->indices[walk.at[i]] - low);
            taken[i] = (int32_t)(walk.at[i] - start);
        }
#pragma unroll
        for (int i = 0; i < GROUP_LANES; i++) ROLLED_UP
        for (int32_t back = columns ? taken[i] : 0; back; back--) {
            const int64_t at = walk.at[i] - back;
            const int64_t column = a->indices[at];
            const int64_t place =
                count + __builtin_popcountl(present & ((1UL << (column - low)) - 1));
            columns[place] = (int32_t)column;
            if (is_own_off_diagonal(from, first + i, column))
                values[place * GROUP_LANES + i] =
                    scaled_entry(from, first + i, column, a->values[at]);
        }
        count += __builtin_popcountl(present);
    }
    if (columns && count % 2) columns[count] = 0;
    return divide_up(count, 2);
}

bool row_groups_pay(tiled_matrix *a, double left_over)
{
    enum { SAMPLED_GROUPS = 64, CACHE_BYTES = 16 << 20 };
    const entry_source pattern = entry_source_of(a, sparse_pattern_on_host(a->given->source));
    const int64_t groups = divide_up(a->rows, GROUP_LANES), samples = least(groups, SAMPLED_GROUPS);
    if (failed() || !samples) return false;
    int64_t pairs = 0;
    for (int64_t k = 0; k < samples; k++)
        pairs += merge_group(&pattern, sample_of(k, samples, groups), NULL, NULL);

    /* Instructions and bytes a row. Instructions decide while the matrix stays in cache. */
    const double columns = 2 * (double)pairs / (double)samples / GROUP_LANES;
    const double band_count = (double)a->bands.offsets.count;
    const double bytes = columns * (4 + 8 * GROUP_LANES),
                 other_bytes = (a->bands.mirror ? 16 : 8) * band_count + 12 * left_over;
    const bool is_quicker = 3.5 * columns < 0.75 * (1.7 * band_count + 3.75 * left_over);
    if (!is_quicker || (bytes > other_bytes && bytes * (double)a->rows > CACHE_BYTES)) return false;
    for (int64_t row = 0; row < a->rows; row++)
        if (pattern.a.starts[row + 1] - pattern.a.starts[row] > LONG_ROW) return false;
    return true;
}

void store_row_groups(tiled_matrix *a)
{
    row_groups *made = &a->groups;
    const int64_t groups = a->tiles * TILE_ROWS / GROUP_LANES;
    const entry_source source = entry_source_of(a, sparse_on_device(a->given->source));
    made->starts = buffer_of(groups + 1, sizeof(int64_t));
    int64_t *counts = on_device(&made->starts, WRITE);
    FOR_EACH(end, groups + 1) counts[end] = end ? merge_group(&source, end - 1, NULL, NULL) : 0;
    const int64_t pairs = running_totals(&made->starts);

    made->columns = buffer_of(2 * pairs, sizeof(int32_t));
    made->values = buffer_of(2 * pairs * GROUP_LANES, sizeof(double));
    const int64_t *starts = on_device(&made->starts, READ);
    int32_t *columns = on_device(&made->columns, WRITE);
    double *values = on_device(&made->values, WRITE);
    FOR_EACH(group, groups) {
        const int64_t first = 2 * starts[group];
        for (int64_t at = first * GROUP_LANES; at < 2 * starts[group + 1] * GROUP_LANES; at++)
            values[at] = 0;
        merge_group(&source, group, columns + first, values + first * GROUP_LANES);
    }
}
