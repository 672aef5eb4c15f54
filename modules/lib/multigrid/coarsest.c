/* Gauss-Jordan elimination in place, by one tile. */
#include "multigrid/coarsest.h"

#include "multigrid/cycle_kernels.h"

/* The diagonal is 1, so a smaller pivot is what rounding leaves of a null vector, as in a floating
 * body. Its unknown is pinned. */
static const double LEAST_PIVOT = 1e-10;

TILE_FUNCTION void sweep_pivot(double *m, int64_t n, int64_t k, bool is_symmetric, double *row,
                               double *column)
{
    FOR_LANES(i, n) {
        const double pivot = m[k * n + k];
        const bool is_sound = (is_symmetric ? pivot : __builtin_fabs(pivot)) > LEAST_PIVOT;
        row[i] = is_sound ? (i == k ? 1 : m[i * n + k]) / pivot : 0;
        column[i] = i == k ? -1 : m[k * n + i];
    }
    FOR_STEPS_AND_LANES(j, n, i, n)
        m[j * n + i] = (i == k || j == k ? 0 : m[j * n + i]) - column[i] * row[j];
}

buffer coarsest_inverse(node_matrix *a, bool is_symmetric)
{
    const node_view given = nodes_on_device(a);
    const int64_t side = given.height, n = given.rows * side;
    buffer made = buffer_zeroed(n * n, sizeof(double));
    double *m = on_device(&made, UPDATE);
    FOR_EACH(i, n) {
        for (int64_t at = given.starts[i / side]; at < given.starts[i / side + 1]; at++)
            for (int64_t j = 0; j < side; j++)
                m[(given.indices[at] * side + j) * n + i] =
                    given.values[(at * side + i % side) * side + j];
    }
    FOR_TILES(only, n > 0) {
        double row[MOST_DENSE_ROWS], column[MOST_DENSE_ROWS];
        for (int64_t k = 0; k < n; k++) sweep_pivot(m, n, k, is_symmetric, row, column);
    }
    return made;
}
