#include "data/assembly.h"

#include "ranks/delivery.h"

#include <stdlib.h>

typedef struct {
    int32_t row, index;
    double value;
} own_entry;

typedef struct {
    int64_t row, tagged_column; /* complemented if the entry is implied */
    double value;
} foreign_entry;

typedef struct {
    int32_t is_mirror, index;
    double value, order; /* duplicates are taken in rising order */
} row_entry;

assembly assembly_of(sparse *matrix, double mirror_factor)
{
    if (!matrix->by_rows.total) sparse_share_evenly(matrix);
    if (matrix->by_rows.own.count > INT32_MAX) refuse_distant_column(matrix);
    return (assembly){matrix, mirror_factor};
}

void assembly_expect(assembly *build, int64_t entries)
{
    list *most = build->mirror_factor != 0 ? &build->paired : &build->given;
    list_reserve(most, entries / comm_size() + 1, sizeof(own_entry));
}

static void add_one(assembly *build, int64_t row, int64_t column, double value, bool is_mirror)
{
    const range own = build->matrix->by_rows.own;
    const int64_t local = row - own.first, index = column - build->matrix->by_columns.own.first;
    if (local < 0 || local >= own.count)
        LIST_APPEND(&build->outgoing, foreign_entry, row, is_mirror ? ~column : column, value);
    else if (index != (int32_t)index)
        refuse_distant_column(build->matrix);
    else
        LIST_APPEND(is_mirror ? &build->implied : &build->given, own_entry, (int32_t)local,
                    (int32_t)index, value);
}

void assembly_add(assembly *build, int64_t row, int64_t column, double value)
{
    const range own = build->matrix->by_rows.own;
    const int64_t i = row - own.first, j = column - own.first;
    const bool has_mirror = build->mirror_factor != 0;
    if (has_mirror && least(i, j) >= 0 && greatest(i, j) < own.count) {
        LIST_APPEND(&build->paired, own_entry, (int32_t)i, (int32_t)j, value);
        return;
    }
    add_one(build, row, column, value, false);
    if (has_mirror && row != column)
        add_one(build, column, row, build->mirror_factor * value, true);
}

bool assembly_exchange(assembly *build)
{
    int64_t count = 0;
    SCOPED_MEMORY foreign_entry *arrived =
        deliver_to_owners(build->outgoing.items, build->outgoing.count, sizeof *arrived,
                          &build->matrix->by_rows, &count);
    build->outgoing.count = 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t tag = arrived[i].tagged_column;
        add_one(build, arrived[i].row, tag < 0 ? ~tag : tag, arrived[i].value, tag < 0);
    }
    return all_ok();
}

static int by_index_then_order(const void *left, const void *right)
{
    const row_entry *a = left, *b = right;
    if (a->index != b->index) return a->index < b->index ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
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
    row_entry *sorted = list_extend(scratch, entries.count, sizeof *sorted);
    if (!sorted) return out;
    for (int64_t k = 0, at = entries.first; k < entries.count; k++, at++)
        sorted[k] = (row_entry){raw.is_mirror[at], raw.indices[at], raw.values[at],
                                build->keeps_first ? (double)k : raw.values[at]};
    qsort(sorted, entries.count, sizeof *sorted, by_index_then_order);
    for (int64_t k = 0; k < entries.count; out++) {
        const int32_t index = sorted[k].index;
        double sums[2] = {0}; /* of those given, and of those implied */
        bool has[2] = {0};
        for (; k < entries.count && sorted[k].index == index; k++) {
            const int side = sorted[k].is_mirror;
            if (!has[side])
                sums[side] = sorted[k].value;
            else if (!build->keeps_first)
                sums[side] += sorted[k].value;
            has[side] = true;
        }
        raw.indices[out] = index;
        raw.values[out] = sums[!has[0]];
        if (!has[0] || !has[1]) continue;
        /* A pair that differs is the one to show. */
        if (build->clashes == build->equal_clashes && (!build->clashes || sums[0] != sums[1])) {
            build->clash_row = build->matrix->by_rows.own.first + row;
            build->clash_column = build->matrix->by_columns.own.first + index;
        }
        build->clashes++;
        build->equal_clashes += sums[0] == sums[1];
    }
    return out;
}

/* On entry starts[row] is the end of the row. Returns the entries that remain. */
static int64_t merge_rows(assembly *build, raw_rows raw)
{
    SCOPED(list) scratch = {0};
    int64_t from = 0, out = 0;
    for (int64_t row = 0; row < build->matrix->by_rows.own.count; row++) {
        const int64_t to = raw.starts[row];
        raw.starts[row] = out;
        bool in_place = out == from;
        for (int64_t at = from + 1; in_place && at < to; at++)
            in_place = raw.indices[at - 1] < raw.indices[at];
        out = in_place ? to : merge_row(build, raw, row, (range){from, to - from}, out, &scratch);
        from = to;
    }
    return raw.starts[build->matrix->by_rows.own.count] = out;
}

/* Counts an entry into starts[row + 1] or, once there are arrays, puts it at starts[row]++. */
static inline void place(raw_rows raw, int32_t row, int32_t index, double value, bool is_mirror)
{
    const int64_t at = raw.starts[row + !raw.indices]++;
    if (!raw.indices) return;
    raw.indices[at] = index;
    raw.values[at] = value;
    raw.is_mirror[at] = is_mirror;
}

/* In this order, a lower triangle that was stored by rows or by columns comes out sorted. */
static inline void place_all(const assembly *build, raw_rows raw)
{
    const own_entry *one = build->given.items;
    for (int64_t i = 0; i < build->given.count; i++, one++)
        place(raw, one->row, one->index, one->value, false);
    one = build->paired.items;
    for (int64_t i = 0; i < build->paired.count; i++, one++) {
        place(raw, one->row, one->index, one->value, false);
        if (one->row != one->index)
            place(raw, one->index, one->row, build->mirror_factor * one->value, true);
    }
    one = build->implied.items;
    for (int64_t i = 0; i < build->implied.count; i++, one++)
        place(raw, one->row, one->index, one->value, true);
}

bool assembly_finish(assembly *build)
{
    sparse *matrix = build->matrix;
    const int64_t rows = matrix->by_rows.own.count;
    SCOPED_MEMORY int64_t *starts = allocate_zeroed(rows + 1, sizeof *starts);
    if (failed()) return false;
    place_all(build, (raw_rows){starts});
    for (int64_t row = 0; row < rows; row++) starts[row + 1] += starts[row];
    const int64_t count = starts[rows];
    SCOPED_MEMORY int32_t *indices = allocate(count, sizeof *indices);
    SCOPED_MEMORY double *values = allocate(count, sizeof *values);
    SCOPED_MEMORY bool *is_mirror = allocate(count, sizeof *is_mirror);
    if (failed()) return false;
    const raw_rows raw = {starts, indices, values, is_mirror};
    place_all(build, raw);
    assembly_free(build);

    const int64_t merged = merge_rows(build, raw);
    matrix->starts = buffer_adopt((void *)&starts, rows + 1, sizeof *starts);
    matrix->indices = buffer_adopt((void *)&indices, merged, sizeof *indices);
    matrix->values = buffer_adopt((void *)&values, merged, sizeof *values);
    return !failed();
}

bool assembly_has_clash(assembly *build)
{
    if (!all_ok() || !comm_max(build->clashes)) return false;
    const sparse_view a = sparse_on_host(build->matrix);
    int64_t off_diagonal = 0;
    for (int64_t row = 0; row < a.rows; row++)
        for (int64_t at = a.starts[row]; at < a.starts[row + 1]; at++)
            off_diagonal += a.indices[at] != row;
    return comm_max(off_diagonal != build->equal_clashes) && build->clashes;
}

void assembly_free(assembly *build)
{
    list_free(&build->given);
    list_free(&build->implied);
    list_free(&build->paired);
    list_free(&build->outgoing);
}
