/* Checks that a matrix is finite and that |a_ij - a_ji| <= 1e-12 sqrt|a_ii a_jj|. One test serves
 * both, since a difference with NaN or an infinity in it is never that small. */
#include "ifcg/matrix.h"

#include <math.h>

static inline bool differ(double entry, double mirror, double root_i, double root_j)
{
    return !(fabs(entry - mirror) <= 1e-12 * root_i * root_j);
}

/* Another rank's a_ij, for the owner of row j to compare with its a_ji. */
typedef struct {
    int64_t j, i;
    double entry, root_i;
} claim;

/* Where a_ji is stored, or -1. In a regular pattern it is as far from its row's end as a_ij is from
 * its row's start, so that place is tried first. */
static inline int64_t find_mirror(sparse_view a, int64_t i, int64_t at)
{
    const int64_t j = a.indices[at], from = a.starts[j], to = a.starts[j + 1];
    int64_t place = to - 1 - (at - a.starts[i]);
    if (place >= from && a.indices[place] == i) return place;
    place = first_not_below(a.indices, from, to, i);
    return place < to && a.indices[place] == i ? place : -1;
}

/* The first entry on one side of the diagonal that differs from its mirror. `unpaired` counts those
 * below the diagonal that are the mirror of none above it. */
static int64_t first_difference(sparse_view a, const double *roots, bool below, int64_t *unpaired)
{
    int64_t first = INT64_MAX, balance = 0;
    FOR_EACH_REDUCING(i, a.rows, reduction(min : first) reduction(+ : balance)) {
        for (int64_t at = a.starts[i]; at < a.starts[i + 1]; at++) {
            const int64_t j = a.indices[at];
            if (j < 0 || j >= a.rows) continue;
            balance += j < i;
            if (below != (j < i)) continue;
            const int64_t mirror = find_mirror(a, i, at);
            balance -= j > i && mirror >= 0;
            if (differ(a.values[at], mirror < 0 ? 0 : a.values[mirror], roots[i], roots[j]))
                first = least(first, at);
        }
    }
    *unpaired = balance;
    return first;
}

static void refuse_pair(int64_t i, int64_t j, double entry, double mirror)
{
    if (isfinite(entry) && isfinite(mirror))
        fail(BAD_INPUT,
             "the matrix is not symmetric: entry (%ld, %ld) is %.15g and entry (%ld, %ld) is %.15g, "
             "counting from 1",
             i + 1, j + 1, entry, j + 1, i + 1, mirror);
    else
        fail(BAD_INPUT, "the matrix is not finite: entry (%ld, %ld) is %g, counting from 1",
             (isfinite(entry) ? j : i) + 1, (isfinite(entry) ? i : j) + 1,
             isfinite(entry) ? mirror : entry);
}

static void check_own_columns(sparse *matrix, const double *roots)
{
    int64_t unpaired = 0;
    int64_t at = first_difference(sparse_on_device(matrix), roots, false, &unpaired);
    if (at == INT64_MAX && unpaired)
        at = first_difference(sparse_on_device(matrix), roots, true, &unpaired);
    if (at == INT64_MAX) return;

    const sparse_view a = sparse_on_host(matrix);
    if (failed()) return;
    int64_t i = 0;
    while (a.starts[i + 1] <= at) i++;
    refuse_pair(matrix->own.first + i, matrix->own.first + a.indices[at], a.values[at],
                sparse_entry(a, a.indices[at], i));
}

static buffer gather_claims(scaled_matrix *a, buffer *root_buffer, const int64_t *ghosts)
{
    listed_rows *part = &a->ghost_rows;
    SCOPED_MEMORY claim *claims = allocate(part->values.count, sizeof *claims);
    if (part->rows.count) {
        const int32_t *rows = on_host(&part->rows, READ), *columns = on_host(&part->columns, READ);
        const int64_t *starts = on_host(&part->starts, READ);
        const double *values = on_host(&part->values, READ), *roots = on_host(root_buffer, READ);
        for (int64_t k = 0; k < part->rows.count && !failed(); k++)
            for (int64_t at = starts[k]; at < starts[k + 1]; at++)
                claims[at] = (claim){ghosts[columns[at]], a->source->own.first + rows[k], values[at],
                                     roots[rows[k]]};
    }
    int64_t count = 0;
    claim *arrived =
        deliver_to_owners(claims, part->values.count, sizeof *claims, a->source->rows, &count);
    return buffer_adopt((void *)&arrived, count, sizeof(claim));
}

bool check_symmetry(scaled_matrix *a, buffer *root_buffer, const int64_t *ghosts)
{
    const double *roots = on_device(root_buffer, READ);
    check_own_columns(a->source, roots);

    SCOPED(buffer) arrived = gather_claims(a, root_buffer, ghosts);
    const claim *claims = on_device(&arrived, READ);
    const sparse_view source = sparse_on_device(a->source);
    const int64_t first_row = a->source->own.first, count = arrived.count;
    int64_t first = INT64_MAX;
    FOR_EACH_REDUCING(k, count, reduction(min : first)) {
        const int64_t j = claims[k].j - first_row;
        const double mirror = sparse_entry(source, j, claims[k].i - first_row);
        if (differ(claims[k].entry, mirror, claims[k].root_i, roots[j])) first = least(first, k);
    }
    if (first < count) {
        const claim bad = ((const claim *)on_host(&arrived, READ))[first];
        const sparse_view here = sparse_on_host(a->source);
        if (!failed())
            refuse_pair(bad.i, bad.j, bad.entry,
                        sparse_entry(here, bad.j - first_row, bad.i - first_row));
    }
    return all_ok();
}
