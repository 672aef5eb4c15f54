#include "sparse/operator.h"

#include "core/kernel.h"

#include <math.h>

/* Rows are sorted, so entries in other ranks' columns are at their ends. */
static void list_ghost_entries(sparse *source, row_listing *listing)
{
    const sparse_view a = sparse_pattern_on_host(source);
    for (int64_t row = 0; row < a.rows && !failed(); row++) {
        int64_t low = a.starts[row], high = a.starts[row + 1];
        for (; low < high && a.indices[low] < 0; low++)
            listing_add(listing, row, a.indices[low], low);
        while (high > low && a.indices[high - 1] >= a.columns) high--;
        for (; high < a.starts[row + 1]; high++) listing_add(listing, row, a.indices[high], high);
    }
}

bool sparse_operator_build(sparse_operator *made, sparse *source, int64_t most_vectors)
{
    *made = (sparse_operator){source, most_vectors};
    SCOPED(row_listing) listing = {0};
    if (comm_size() > 1) list_ghost_entries(source, &listing);
    made->ghosts = number_ghosts(listing.columns.items, listing.columns.count,
                                 source->by_columns.own.first, source->columns);
    listed_rows_build(&made->ghost_rows, &listing, sparse_on_device(source).values, NULL,
                      most_vectors);
    return halo_build(&made->halo, made->ghosts.items, made->ghosts.count, &source->by_columns,
                      most_vectors);
}

void sparse_operator_free(sparse_operator *of)
{
    list_free(&of->ghosts);
    listed_rows_free(&of->ghost_rows);
    halo_free(&of->halo);
}

listed_operand sparse_ghosts(sparse_operator *a)
{
    return (listed_operand){halo_end(&a->halo), a->halo.width, 1};
}

static void multiply_own_columns(sparse_view a, const double *x, double *y, double *magnitudes)
{
    FOR_EACH(row, a.rows) {
        double sum = 0, size = 0;
        for (int64_t at = a.starts[row]; at < a.starts[row + 1]; at++) {
            const int64_t column = a.indices[at];
            if (column < 0 || column >= a.columns) continue;
            const double term = a.values[at] * x[column];
            sum += term;
            size += fabs(term);
        }
        y[row] = sum;
        if (magnitudes) magnitudes[row] = size;
    }
}

void sparse_multiply(sparse_operator *a, vector_block x, vector_block y, double *magnitudes)
{
    halo_begin(&a->halo, x, NULL);
    const sparse_view own = sparse_on_device(a->source);
    for (int64_t j = 0; j < x.count; j++)
        multiply_own_columns(own, vector_at(x, j), vector_at(y, j),
                             magnitudes ? magnitudes + j * y.stride : NULL);
    const listed_operand ghosts = sparse_ghosts(a);
    add_listed_product(&a->ghost_rows, (listed_terms){1}, ghosts, y);
    if (magnitudes)
        add_listed_product(&a->ghost_rows, (listed_terms){1, .absolute = true}, ghosts,
                           (vector_block){magnitudes, y.count, y.stride});
}
