#include "sparse/matrix.h"

#include "data/dense.h"

#include <math.h>
#include <stdlib.h>

static int by_rising(const void *a, const void *b)
{
    return (*(const int32_t *)a > *(const int32_t *)b) -
           (*(const int32_t *)a < *(const int32_t *)b);
}

/* Rows are sorted, so entries in other ranks' columns are at their ends. */
static void list_ghost_entries(scaled_matrix *a, row_listing *listing)
{
    const int64_t *starts = on_host(&a->source->starts, READ);
    const int32_t *indices = on_host(&a->source->indices, READ);
    for (int64_t row = 0; row < a->rows && !failed(); row++) {
        int64_t low = starts[row], high = starts[row + 1];
        for (; low < high && indices[low] < 0; low++) listing_add(listing, row, indices[low], low);
        while (high > low && indices[high - 1] >= a->rows) high--;
        for (; high < starts[row + 1]; high++) listing_add(listing, row, indices[high], high);
    }
}

/* Replaces each listed column by its place among the ghosts, and returns those. */
static list number_ghosts(row_listing *listing, int64_t first_row)
{
    list ghosts = {0};
    const int64_t entries = listing->columns.count;
    int32_t *columns = listing->columns.items;
    SCOPED_MEMORY int32_t *distinct = duplicate(columns, entries, sizeof *columns);
    if (failed()) return ghosts;
    qsort(distinct, entries, sizeof *distinct, by_rising);
    int64_t count = 0;
    for (int64_t at = 0; at < entries; at++)
        if (!count || distinct[at] != distinct[count - 1]) distinct[count++] = distinct[at];
    for (int64_t at = 0; at < entries; at++)
        columns[at] = (int32_t)first_not_below(distinct, 0, count, columns[at]);
    for (int64_t i = 0; i < count; i++) LIST_APPEND(&ghosts, int64_t, first_row + distinct[i]);
    return ghosts;
}

/* Leaves sqrt|a_ii| in the scale's buffer. */
static void measure_diagonal(scaled_matrix *a)
{
    const sparse_view source = sparse_on_device(a->source);
    a->scale = buffer_of(a->rows, sizeof(double));
    double *roots = on_device(&a->scale, WRITE), high = 0;
    int64_t bad = INT64_MAX / 2;
    FOR_EACH_REDUCING(row, source.rows, reduction(min : bad) reduction(max : high)) {
        const double entry = sparse_entry(source, row, row);
        roots[row] = sqrt(fabs(entry));
        bad = entry > 0 ? bad : least(bad, row);
        high = entry > high ? entry : high;
    }
    a->bad_diagonal_row = comm_min(a->source->own.first + bad);
    a->has_positive_diagonal = a->bad_diagonal_row >= a->source->rows;
    a->greatest_diagonal = comm_max_real(high);
}

/* A row with no diagonal is measured by its largest entry. */
static void invert_roots(scaled_matrix *a)
{
    const sparse_view source = sparse_on_device(a->source);
    double *roots = on_device(&a->scale, UPDATE);
    if (!a->has_positive_diagonal) {
        FOR_EACH(row, source.rows) {
            double largest = 0;
            for (int64_t at = source.starts[row]; at < source.starts[row + 1]; at++)
                largest = fabs(source.values[at]) > largest ? fabs(source.values[at]) : largest;
            if (roots[row] == 0) roots[row] = largest > 0 ? sqrt(largest) : 1;
        }
    }
    FOR_EACH(row, source.rows) roots[row] = 1 / roots[row];
}

static void scale_uniformly(scaled_matrix *a)
{
    const int64_t rows = a->rows;
    a->inverse_roots = a->scale;
    a->scale = buffer_of(rows, sizeof(double));
    double *scale = on_device(&a->scale, WRITE);
    a->diagonal = buffer_zeroed(a->tiles * TILE_ROWS, sizeof(double));
    const sparse_view source = sparse_on_device(a->source);
    const double uniform = 1 / sqrt(a->greatest_diagonal);
    double *diagonal = on_device(&a->diagonal, UPDATE);
    FOR_EACH(row, rows) {
        diagonal[row] = uniform * sparse_entry(source, row, row) * uniform;
        scale[row] = uniform;
    }
}

bool scaled_matrix_build(scaled_matrix *made, sparse *source, bool unit_diagonal)
{
    *made = (scaled_matrix){source, source->own.count, divide_up(source->own.count, TILE_ROWS)};
    SCOPED(row_listing) listing = {0};
    if (comm_size() > 1) list_ghost_entries(made, &listing);
    SCOPED(list) ghosts = number_ghosts(&listing, source->own.first);
    listed_rows_build(&made->ghost_rows, &listing, sparse_on_device(source).values, NULL);
    if (!halo_build(&made->halo, ghosts.items, ghosts.count, source->rows)) return false;

    measure_diagonal(made);
    if (!check_symmetry(made, &made->scale, ghosts.items)) return false;
    invert_roots(made);
    if (!made->has_positive_diagonal) return all_ok();
    if (!unit_diagonal) scale_uniformly(made);
    if (row_groups_pay(made, choose_bands(made))) {
        buffer_free(&made->bands.offsets);
        made->bands.reach = 0;
        store_row_groups(made);
    } else {
        store_entries(made);
    }
    return all_ok();
}

void scaled_matrix_free(scaled_matrix *of)
{
    FREE_BUFFERS(&of->scale, &of->inverse_roots, &of->diagonal, &of->bands.offsets,
                 &of->bands.band_at, &of->bands.values, &of->jagged.first_step,
                 &of->jagged.step_starts, &of->jagged.lane_rows, &of->jagged.columns,
                 &of->jagged.values, &of->groups.starts, &of->groups.columns, &of->groups.values);
    listed_rows_free(&of->long_rows);
    listed_rows_free(&of->ghost_rows);
    halo_free(&of->halo);
}
