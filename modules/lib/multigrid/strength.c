#include "multigrid/strength.h"

#include "core/kernel.h"

/* Of the geometric mean of two nodes' largest couplings. */
static const double LEAST_STRENGTH = 0.25;

/* A node is held if its neighbours pull on it with less than this share of its own diagonal. */
static const double LEAST_PULL = 0.1;

typedef struct {
    double largest, sum, weighted_sum;
} row_measures;

static inline __attribute__((always_inline)) row_measures measure_row(const node_view *a,
                                                                      int64_t size, int64_t node,
                                                                      const double *weights)
{
    row_measures found = {0};
    for (int64_t at = a->starts[node]; at < a->starts[node + 1]; at++) {
        const double norm = block_norm(a->values + at * size, size),
                     coupling = a->indices[at] == node ? 0 : norm;
        found.largest = coupling > found.largest ? coupling : found.largest;
        found.sum += coupling;
        found.weighted_sum += coupling * __builtin_fabs(weights[a->indices[at]]);
    }
    return found;
}

/* Gershgorin's bound holds with any positive weights, and the near-null vectors' undo the scaling.
 * A diagonal block's own eigenvalues sum to its rows. */
static double measure_rows(node_view a, const double *weights, float *largest)
{
    const int64_t size = a.height * a.width;
    double plain = 0, weighted = 0;
    FOR_EACH_REDUCING(node, a.rows, reduction(max : plain, weighted)) {
        const row_measures row =
            size == 1 ? measure_row(&a, 1, node, weights) : measure_row(&a, size, node, weights);
        const double weight = __builtin_fabs(weights[node]);
        const double pull = row.sum == 0 ? 0
                            : weight > 0 ? row.weighted_sum / weight
                                         : __builtin_inf();
        largest[node] = pull < LEAST_PULL ? 0 : (float)row.largest;
        plain = row.sum > plain ? row.sum : plain;
        weighted = pull > weighted ? pull : weighted;
    }
    return (double)a.height + __builtin_fmin(comm_max_real(plain), comm_max_real(weighted));
}

static inline __attribute__((always_inline)) void
mark_row(const node_view *a, int64_t size, int64_t node, const float *largest, int32_t *neighbours)
{
    const double own = LEAST_STRENGTH * LEAST_STRENGTH * largest[node];
    for (int64_t at = a->starts[node]; at < a->starts[node + 1]; at++) {
        const double norm = block_norm(a->values + at * size, size),
                     limit = own * largest[a->indices[at]];
        neighbours[at] = ((limit > 0) & (norm * norm >= limit)) ? a->indices[at] : (int32_t)node;
    }
}

strong_graph strong_graph_of(node_matrix *a, const double *near_null, int64_t vectors)
{
    const node_view m = nodes_on_device(a);
    const int64_t columns = local_columns(a), size = m.height * m.width, each = m.height * vectors;
    SCOPED(buffer) norms = {0};
    double *weights = each > 1 ? buffer_room(&norms, columns, sizeof *weights) : NULL;
    if (each > 1)
        FOR_EACH(node, columns) weights[node] = block_norm(near_null + node * each, each);

    strong_graph made = {buffer_of(columns, sizeof(float)), buffer_of(a->blocks, sizeof(int32_t))};
    float *largest = on_device(&made.largest, WRITE);
    int32_t *neighbours = on_device(&made.neighbours, WRITE);
    made.bound = measure_rows(m, each > 1 ? weights : near_null, largest);
    fill_ghosts(a, largest, sizeof *largest);
    FOR_EACH(node, m.rows) {
        if (size == 1)
            mark_row(&m, 1, node, largest, neighbours);
        else
            mark_row(&m, size, node, largest, neighbours);
    }
    return made;
}
