/* The roots are an independent set at distance 2 in the strong graph (Bell, Dalton and Olson,
 * 2012). In each round an open node draws a key, and becomes a root if that is the least within two
 * steps. Two equal keys make two roots that are close, which does no harm. */
#include "multigrid/aggregation.h"

#include "core/kernel.h"
#include "core/random.h"
#include "core/real_bits.h"
#include "core/scan.h"

/* Every other key is an open node's. */
enum { ROOT = 0, NO_ROOT = INT32_MAX };

static inline int32_t drawn_key(int64_t round, int64_t global_node)
{
    return (int32_t)(random_bits((uint64_t)round << 48, global_node) >> 34) + 1;
}

static inline int32_t least_around(const int64_t *starts, const int32_t *neighbours, int64_t node,
                                   const int32_t *keys)
{
    int32_t found = keys[node];
#pragma clang loop vectorize(disable)
    for (int64_t at = starts[node]; at < starts[node + 1]; at++)
        found = keys[neighbours[at]] < found ? keys[neighbours[at]] : found;
    return found;
}

/* A lane takes a run of nodes, and first finds those that have work. A core could not predict them.
 */
typedef struct {
    int64_t nodes, length, count;
} node_runs;

static node_runs runs_of(int64_t nodes)
{
    const int64_t length = device_is_host() ? 64 : 1;
    return (node_runs){nodes, length, divide_up(nodes, length)};
}

/* Those whose mark is from `low` to `high`. */
static inline uint64_t marked_in_run(const node_runs *runs, int64_t run, const int32_t *marks,
                                     int32_t low, int32_t high)
{
    const int64_t first = run * runs->length, count = least(runs->length, runs->nodes - first);
    uint64_t found = 0;
    for (int64_t k = 0; k < count; k++)
        found |= (uint64_t)((marks[first + k] >= low) & (marks[first + k] <= high)) << k;
    return found;
}

static void choose_roots(node_matrix *a, const int32_t *neighbours, int32_t *keys, int32_t *nearby)
{
    const int64_t *starts = nodes_on_device(a).starts;
    const int64_t nodes = a->by_rows.own.count, first = a->by_rows.own.first;
    FOR_EACH(node, nodes) {
        bool has_neighbour = false;
#pragma clang loop vectorize(disable)
        for (int64_t at = starts[node]; at < starts[node + 1]; at++)
            has_neighbour |= neighbours[at] != node;
        keys[node] = has_neighbour ? drawn_key(0, first + node) : NO_ROOT;
        nearby[node] = 1;
    }
    const node_runs runs = runs_of(nodes);
    for (int64_t round = 1, open = 1; open && all_ok(); round++, open = comm_sum(open)) {
        fill_ghosts(a, keys, sizeof *keys);
        FOR_EACH(run, runs.count) {
            FOR_BITS(k, marked_in_run(&runs, run, nearby, ROOT + 1, NO_ROOT - 1)) {
                const int64_t node = run * runs.length + (int64_t)k;
                nearby[node] = least_around(starts, neighbours, node, keys);
            }
        }
        fill_ghosts(a, nearby, sizeof *nearby);
        open = 0;
        FOR_EACH_REDUCING(run, runs.count, reduction(+ : open)) {
            FOR_BITS(k, marked_in_run(&runs, run, keys, ROOT + 1, NO_ROOT - 1)) {
                const int64_t node = run * runs.length + (int64_t)k;
                const int32_t best = least_around(starts, neighbours, node, nearby),
                              key = keys[node];
                const int32_t is_root = -(best == key), is_covered = -(best == ROOT);
                keys[node] = (drawn_key(round, first + node) & ~is_root) | (NO_ROOT & is_covered);
                open += !(is_root | is_covered);
            }
        }
    }
}

static inline __attribute__((always_inline)) int32_t strongest_aggregate(const node_view *a,
                                                                         int64_t size,
                                                                         const int32_t *neighbours,
                                                                         int64_t node,
                                                                         const int32_t *aggregates)
{
    /* Norms are ordered as their bits are, and NO_AGGREGATE sets all bits. */
    int64_t best = NO_AGGREGATE;
#pragma clang loop vectorize(disable)
    for (int64_t at = a->starts[node]; at < a->starts[node + 1]; at++) {
        const int32_t other = aggregates[neighbours[at]];
        if (size > 1 && other == NO_AGGREGATE) continue;
        const int64_t norm =
            (int64_t)(bits_of_double(block_norm(a->values + at * size, size)) >> 32);
        best = greatest(best, (norm << 32) | other);
    }
    return best >> 32 > 0 ? (int32_t)best : NO_AGGREGATE;
}

/* Returns how many nodes are still to join. */
static int64_t join_neighbours(node_matrix *a, const int32_t *neighbours, const float *largest,
                               const int32_t *before, int32_t *after)
{
    const node_view m = nodes_on_device(a);
    const int64_t size = m.height * m.width;
    int64_t left = 0;
    const node_runs runs = runs_of(m.rows);
    FOR_EACH(node, m.rows) after[node] = before[node];
    FOR_EACH_REDUCING(run, runs.count, reduction(+ : left)) {
        FOR_BITS(k, marked_in_run(&runs, run, before, NO_AGGREGATE, NO_AGGREGATE)) {
            const int64_t node = run * runs.length + (int64_t)k;
            if (largest[node] == 0) continue;
            after[node] = size == 1 ? strongest_aggregate(&m, 1, neighbours, node, before)
                                    : strongest_aggregate(&m, size, neighbours, node, before);
            left += after[node] == NO_AGGREGATE;
        }
    }
    fill_ghosts(a, after, sizeof *after);
    return comm_sum(left);
}

aggregation aggregate_nodes(node_matrix *a, strong_graph *strong)
{
    enum { MOST_JOININGS = 4 };
    const int64_t nodes = a->by_rows.own.count;
    const int32_t *neighbours = on_device(&strong->neighbours, READ);
    aggregation made = {buffer_of(local_columns(a), sizeof(int32_t))};
    SCOPED(buffer) spare = buffer_of(local_columns(a), sizeof(int32_t));
    int32_t *keys = on_device(&made.of_nodes, WRITE), *numbers = on_device(&spare, WRITE);
    choose_roots(a, neighbours, keys, numbers);

    FOR_EACH(node, spare.count) numbers[node] = node < nodes && keys[node] == ROOT;
    made.own_roots = running_totals(&spare);
    made.total = comm_sum(made.own_roots);
    if (made.total > INT32_MAX)
        fail(STEP_FAILED,
             "the matrix is too large for multigrid: its second level would have over %d nodes",
             INT32_MAX);
    const int64_t before = comm_sum_before(made.own_roots);
    FOR_EACH(node, nodes)
        keys[node] = keys[node] == ROOT ? (int32_t)(before + numbers[node] - 1) : NO_AGGREGATE;
    fill_ghosts(a, keys, sizeof *keys);

    /* A root takes its strong neighbours. The rest join along any coupling. */
    for (int64_t pass = 0, left = 1; left && pass < MOST_JOININGS; pass++) {
        left = join_neighbours(a, pass ? nodes_on_device(a).indices : neighbours,
                               on_device(&strong->largest, READ), on_device(&made.of_nodes, READ),
                               on_device(&spare, WRITE));
        const buffer joined = spare;
        spare = made.of_nodes;
        made.of_nodes = joined;
    }
    return made;
}
