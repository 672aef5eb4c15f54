#include "sparse/scaled_matrix.h"

#include "sparse/symmetry.h"
#include "sparse/tiling.h"

#include <math.h>

/* Of sqrt|a_ii a_jj|, by which a_ij and a_ji may differ: float64's rounding, and float32's. */
static const double STRICT_ASYMMETRY = 1e-12, ROUNDED_ASYMMETRY = 1e-6;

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

/* Each row's sign of R, which is 0 if it is fixed. Returns whether the others are all alike. */
static bool classify_rows(scaled_matrix *a, double *signs)
{
    const sparse_view source = sparse_on_device(a->source);
    int64_t positive = 0, negative = 0, zero = 0;
    FOR_EACH_REDUCING(row, source.rows, reduction(+ : positive, negative, zero)) {
        double diagonal = 0;
        bool is_coupled = false;
        for (int64_t at = source.starts[row]; at < source.starts[row + 1]; at++) {
            diagonal = source.indices[at] == row ? source.values[at] : diagonal;
            is_coupled |= source.indices[at] != row && source.values[at] != 0;
        }
        signs[row] = diagonal != 0 && !is_coupled ? 0 : diagonal < 0 ? -1 : 1;
        positive += is_coupled && diagonal > 0;
        negative += is_coupled && diagonal < 0;
        zero += diagonal == 0;
    }
    positive = comm_sum(positive), negative = comm_sum(negative), zero = comm_sum(zero);
    a->fixed_rows = a->source->rows - positive - negative - zero;
    a->is_negated = negative && !positive && !zero;
    a->has_positive_diagonal = !zero;
    return !zero && !(positive && negative);
}

/* An infinite root excuses a fixed row and its column. */
static bool is_nearly_symmetric(scaled_matrix *a, const double *signs, double tolerance)
{
    const int64_t rows = a->rows;
    const double *roots = on_device(&a->scale, READ);
    SCOPED(buffer) limits = buffer_of(rows, sizeof(double));
    double *excusing = on_device(&limits, WRITE);
    FOR_EACH(row, rows) excusing[row] = signs[row] ? roots[row] : INFINITY;
    if (!all_ok() || check_symmetry(&a->given, &limits, tolerance)) return !failed();
    if (failed_with(BAD_INPUT)) take_failure();
    return false;
}

/* Leaves the signs in the row scale's buffer, unless they are all 1. */
static void survey(scaled_matrix *a, bool is_exact)
{
    if (!is_exact && !check_finite(a->source)) return;
    double *signs = buffer_room(&a->row_scale, a->rows, sizeof *signs);
    const bool has_one_sign = classify_rows(a, signs);
    a->is_symmetric =
        has_one_sign && (is_exact || is_nearly_symmetric(a, signs, ROUNDED_ASYMMETRY));
    a->is_rounded = a->is_symmetric && !is_exact && !a->fixed_rows;
    if (a->bad_diagonal_row >= a->source->rows && !a->fixed_rows) buffer_free(&a->row_scale);
}

static void set_scales(scaled_matrix *a)
{
    const int64_t rows = a->rows;
    const double *inverse_roots = on_device(&a->scale, READ);
    double *signs = a->row_scale.size ? on_device(&a->row_scale, UPDATE) : NULL;
    if (a->row_scale.size) {
        double high = 0;
        FOR_EACH_REDUCING(row, rows, reduction(max : high)) {
            const double root = fabs(signs[row]) / inverse_roots[row];
            high = root > high ? root : high;
        }
        high = comm_max_real(high);
        a->greatest_diagonal = high > 0 ? high * high : 1;
    }
    a->inverse_roots = a->scale;
    a->scale = buffer_of(rows, sizeof(double));
    double *scale = on_device(&a->scale, WRITE);
    const double uniform = a->options.unit_diagonal ? 0 : 1 / sqrt(a->greatest_diagonal);
    FOR_EACH(row, rows) {
        scale[row] = signs && !signs[row] ? 0 : uniform ? uniform : inverse_roots[row];
        if (signs) signs[row] *= scale[row];
    }
}

bool scaled_matrix_build(scaled_matrix *made, sparse *source, scaling_options options)
{
    *made = (scaled_matrix){source, source->by_rows.own.count, options, .is_symmetric = true};
    if (!sparse_operator_build(&made->given, source, options.most_vectors)) return false;
    measure_diagonal(made);
    const bool is_exact = is_exactly_symmetric(source);
    if (options.takes_any && (options.has_fixed_rows || !is_exact || !made->has_positive_diagonal))
        survey(made, is_exact);
    if (!options.takes_any && !is_exact)
        check_symmetry(&made->given, &made->scale, STRICT_ASYMMETRY);
    if (!all_ok()) return false;
    invert_roots(made);
    if (is_stored(made) && (!options.unit_diagonal || made->row_scale.size)) set_scales(made);
    const double *scale = on_device(&made->scale, READ);
    made->tiled = tiled_matrix_of(
        &made->given,
        (tiling_options){made->row_scale.size ? on_device(&made->row_scale, READ) : scale, scale,
                         .is_symmetric = made->is_symmetric,
                         .has_unit_diagonal =
                             options.unit_diagonal && made->has_positive_diagonal});
    if (is_stored(made)) tiled_matrix_fill(&made->tiled);
    return all_ok();
}

void scaled_matrix_free(scaled_matrix *of)
{
    FREE_BUFFERS(&of->scale, &of->row_scale, &of->inverse_roots);
    tiled_matrix_free(&of->tiled);
    sparse_operator_free(&of->given);
    *of = (scaled_matrix){0};
}
