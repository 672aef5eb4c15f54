#include "direct/whole_matrix.h"

#include <math.h>
#include <string.h>

bool gather_matrix(sparse *from, whole_matrix *made)
{
    SCOPED(graph) pattern = {0};
    if (!graph_gather(&pattern, from)) return false;
    const int32_t n = pattern.n, entries = pattern.starts[n];
    const range own = {pattern.starts[from->by_rows.own.first], from->indices.count};
    *made = (whole_matrix){n, .values = buffer_of(entries, sizeof(double))};
    double *values = on_host(&made->values, WRITE);
    const double *given = sparse_on_host(from).values;
    if (!failed()) memcpy(values + own.first, given, own.count * sizeof *values);
    if (!comm_share_parts(values, own, sizeof *values)) return false;
    for (int32_t i = 0; i < n; i++)
        for (int32_t at = pattern.starts[i]; at < pattern.starts[i + 1]; at++)
            if (!isfinite(values[at]))
                return fail(BAD_INPUT,
                            "the matrix is not finite: entry (%d, %d) is %g, counting from 1",
                            i + 1, pattern.targets[at] + 1, values[at]);
    made->starts = buffer_adopt((void *)&pattern.starts, n + 1L, sizeof(int32_t));
    made->indices = buffer_adopt((void *)&pattern.targets, entries, sizeof(int32_t));
    return true;
}

graph matrix_pattern(whole_matrix *a)
{
    return (graph){a->n, on_host(&a->starts, READ), on_host(&a->indices, READ)};
}

double matrix_entry(graph pattern, const double *values, int32_t row, int32_t column)
{
    const int64_t end = pattern.starts[row + 1],
                  at = first_not_below(pattern.targets, pattern.starts[row], end, column);
    return at < end && pattern.targets[at] == column ? values[at] : 0;
}

bool may_be_definite(whole_matrix *a, double *asymmetry, phrase *why_not)
{
    *asymmetry = 0;
    const graph pattern = matrix_pattern(a);
    const double *values = on_host(&a->values, READ);
    for (int32_t i = 0; i < a->n; i++) {
        const double diagonal = matrix_entry(pattern, values, i, i);
        if (diagonal <= 0) {
            *why_not = phrase_of("its diagonal is %g in row %d, counting from 1", diagonal, i + 1);
            return false;
        }
        for (int32_t at = pattern.starts[i]; at < pattern.starts[i + 1]; at++) {
            const int32_t j = pattern.targets[at];
            const double gap = fabs(values[at] - matrix_entry(pattern, values, j, i));
            if (gap == 0) continue;
            *asymmetry = fmax(*asymmetry, gap / sqrt(diagonal) /
                                              sqrt(fabs(matrix_entry(pattern, values, j, j))));
            if (*asymmetry <= 1e-12) continue;
            *why_not =
                phrase_of("entry (%d, %d) differs from its mirror, counting from 1", i + 1, j + 1);
            return false;
        }
    }
    return true;
}

double one_norm(whole_matrix *a, const double *row_scales, const double *column_scales)
{
    const graph pattern = matrix_pattern(a);
    const double *values = on_host(&a->values, READ);
    SCOPED_MEMORY double *sums = allocate_zeroed(a->n, sizeof *sums);
    double most = 0;
    if (!sums) return most;
    for (int32_t i = 0; i < a->n; i++)
        for (int32_t at = pattern.starts[i]; at < pattern.starts[i + 1]; at++)
            sums[pattern.targets[at]] += fabs(values[at]) * (row_scales ? row_scales[i] : 1);
    for (int32_t j = 0; j < a->n; j++)
        most = fmax(most, sums[j] * (column_scales ? column_scales[j] : 1));
    return most;
}

void whole_matrix_free(whole_matrix *of) { FREE_BUFFERS(&of->starts, &of->indices, &of->values); }
