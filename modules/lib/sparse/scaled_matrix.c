#include "sparse/scaled_matrix.h"

#include "sparse/symmetry.h"
#include "sparse/tiling.h"

#include <math.h>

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
    a->bad_diagonal_row = comm_min(a->source->by_rows.own.first + bad);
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
    const double uniform = 1 / sqrt(a->greatest_diagonal);
    FOR_EACH(row, rows) scale[row] = uniform;
}

bool scaled_matrix_build(scaled_matrix *made, sparse *source, bool unit_diagonal,
                         int64_t most_vectors)
{
    *made = (scaled_matrix){source, source->by_rows.own.count};
    if (!sparse_operator_build(&made->given, source, most_vectors)) return false;
    measure_diagonal(made);
    if (!check_symmetry(&made->given, &made->scale)) return false;
    invert_roots(made);
    if (made->has_positive_diagonal && !unit_diagonal) scale_uniformly(made);
    const double *scale = on_device(&made->scale, READ);
    made->tiled =
        tiled_matrix_of(&made->given, (tiling_options){scale, scale, .is_symmetric = true,
                                                       .has_unit_diagonal = unit_diagonal});
    if (made->has_positive_diagonal) tiled_matrix_fill(&made->tiled);
    return all_ok();
}

void scaled_matrix_free(scaled_matrix *of)
{
    FREE_BUFFERS(&of->scale, &of->inverse_roots);
    tiled_matrix_free(&of->tiled);
    sparse_operator_free(&of->given);
}
