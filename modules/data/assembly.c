#include "data/assembly.h"

#include <stdlib.h>

/* In both, a mirror's tag is complemented. */
typedef struct {
    int32_t tagged_row, index;
    double value;
} own_entry;

typedef struct {
    int64_t row, tagged_column;
    double value;
} foreign_entry;

assembly assembly_of(sparse *matrix)
{
    matrix->own = own_share(matrix->rows);
    return (assembly){.matrix = matrix};
}

void assembly_add(assembly *build, int64_t row, int64_t column, double value, bool is_mirror)
{
    const range own = build->matrix->own;
    const int64_t local = row - own.first, index = column - own.first;
    if (local < 0 || local >= own.count) {
        LIST_APPEND(&build->outgoing, foreign_entry, row, is_mirror ? ~column : column, value);
    } else if (local > INT32_MAX || index != (int32_t)index) {
        refuse_distant_column(build->matrix);
    } else {
        LIST_APPEND(&build->kept, own_entry, (int32_t)(is_mirror ? ~local : local), (int32_t)index, value);
    }
}

bool assembly_exchange(assembly *build)
{
    int64_t count = 0;
    SCOPED_MEMORY foreign_entry *arrived = deliver_to_owners(
        build->outgoing.items, build->outgoing.count, sizeof *arrived, build->matrix->rows, &count);
    build->outgoing.count = 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t tag = arrived[i].tagged_column;
        assembly_add(build, arrived[i].row, tag < 0 ? ~tag : tag, arrived[i].value, tag < 0);
    }
    return all_ok();
}

static int64_t row_of(own_entry entry)
{
    return entry.tagged_row < 0 ? ~entry.tagged_row : entry.tagged_row;
}

static int by_index_then_value(const void *left, const void *right)
{
    const own_entry *a = left, *b = right;
    if (a->index != b->index) return a->index < b->index ? -1 : 1;
    return (a->value > b->value) - (a->value < b->value);
}

typedef struct {
    int64_t *starts;
    int32_t *indices;
    double *values;
    bool *is_mirror;
} raw_rows;

/* Sorts the entries in [from, to), sums duplicates, and puts the row at `out`. Returns its end. */
static int64_t merge_row(assembly *build, raw_rows raw, int64_t row, range entries, int64_t out,
                         list *scratch)
{
    scratch->count = 0;
    own_entry *sorted = list_extend(scratch, entries.count, sizeof *sorted);
    if (!sorted) return out;
    for (int64_t k = 0, at = entries.first; k < entries.count; k++, at++)
        sorted[k] = (own_entry){raw.is_mirror[at], raw.indices[at], raw.values[at]};
    qsort(sorted, entries.count, sizeof *sorted, by_index_then_value);
    for (int64_t k = 0; k < entries.count; k++) {
        if (k == 0 || sorted[k].index != sorted[k - 1].index) {
            raw.indices[out] = sorted[k].index;
            raw.values[out++] = sorted[k].value;
            continue;
        }
        raw.values[out - 1] += sorted[k].value;
        if (sorted[k].tagged_row != sorted[k - 1].tagged_row && !build->clashed) {
            build->clashed = true;
            build->clash_row = build->matrix->own.first + row;
            build->clash_column = build->matrix->own.first + sorted[k].index;
        }
    }
    return out;
}

/* On entry starts[row] is the end of the row. Returns the entries that remain. */
static int64_t merge_rows(assembly *build, raw_rows raw)
{
    SCOPED(list) scratch = {0};
    int64_t from = 0, out = 0;
    for (int64_t row = 0; row < build->matrix->own.count; row++) {
        const int64_t to = raw.starts[row];
        raw.starts[row] = out;
        bool in_place = out == from;
        for (int64_t at = from + 1; in_place && at < to; at++)
            in_place = raw.indices[at - 1] < raw.indices[at];
        out = in_place ? to : merge_row(build, raw, row, (range){from, to - from}, out, &scratch);
        from = to;
    }
    return raw.starts[build->matrix->own.count] = out;
}

bool assembly_finish(assembly *build)
{
    sparse *matrix = build->matrix;
    const int64_t rows = matrix->own.count, count = build->kept.count;
    const own_entry *entries = build->kept.items;
    SCOPED_MEMORY int64_t *starts = allocate_zeroed(rows + 1, sizeof *starts);
    SCOPED_MEMORY int32_t *indices = allocate(count, sizeof *indices);
    SCOPED_MEMORY double *values = allocate(count, sizeof *values);
    SCOPED_MEMORY bool *is_mirror = allocate(count, sizeof *is_mirror);
    if (failed()) return false;

    for (int64_t i = 0; i < count; i++) starts[row_of(entries[i]) + 1]++;
    counts_to_starts(starts, rows);
    for (int64_t i = 0; i < count; i++) {
        const int64_t at = starts[row_of(entries[i])]++;
        indices[at] = entries[i].index;
        values[at] = entries[i].value;
        is_mirror[at] = entries[i].tagged_row < 0;
    }
    list_free(&build->kept);

    const int64_t merged = merge_rows(build, (raw_rows){starts, indices, values, is_mirror});
    matrix->starts = buffer_adopt((void *)&starts, rows + 1, sizeof *starts);
    matrix->indices = buffer_adopt((void *)&indices, merged, sizeof *indices);
    matrix->values = buffer_adopt((void *)&values, merged, sizeof *values);
    return !failed() && !build->clashed;
}

void assembly_free(assembly *build)
{
    list_free(&build->kept);
    list_free(&build->outgoing);
}
