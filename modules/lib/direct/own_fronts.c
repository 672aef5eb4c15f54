#include "direct/own_fronts.h"

#include "direct/front_assembly.h"
#include "direct/large_front.h"
#include "direct/small_fronts.h"

#include <omp.h>
#include <stdlib.h>

static bool is_own(const factoring *of, int32_t node)
{
    return of->groups[node].count == 1 && of->groups[node].first == comm_rank();
}

static front *open_own(worker *self, int32_t node)
{
    open_front(self->of->tree, self->of->fronts, node, self->of->groups[node]);
    return &self->of->fronts[node];
}

static void factor_large(worker *self, int32_t node)
{
    SCOPED(front_assembly) prepared = prepare_assembly(self, node, NULL);
    if (!failed()) assemble_front(self, &prepared);
    if (!failed()) eliminate_front(self, node, NULL);
}

static void factor_one(worker *self, int32_t node)
{
    const front *one = open_own(self, node);
    if (!is_going_on(self)) return;
    if (one->is_small)
        factor_small_fronts(self, &node, 1);
    else
        factor_large(self, node);
    keep_pace(self, false);
}

typedef struct {
    double key;
    int32_t node;
} keyed_node;

static int compare_keys(const void *left, const void *right)
{
    const keyed_node *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->node - b->node;
}

static void sort_nodes(list *nodes)
{
    if (nodes->count) qsort(nodes->items, nodes->count, sizeof(keyed_node), compare_keys);
}

/* On a GPU: all fronts of one height, the small ones in batches that fill a chunk of the store. */
static void factor_by_heights(worker *self)
{
    const factoring *of = self->of;
    const tree_node *nodes = of->tree->nodes;
    SCOPED_MEMORY int32_t *heights = allocate_zeroed(of->tree->count + 1L, sizeof *heights);
    SCOPED(list) sorted = {0};
    SCOPED(list) batch = {0};
    for (int32_t s = 0; heights && s < of->tree->count; s++) {
        heights[nodes[s].parent] = (int32_t)greatest(heights[nodes[s].parent], heights[s] + 1);
        if (is_own(of, s)) LIST_APPEND(&sorted, keyed_node, heights[s], s);
    }
    sort_nodes(&sorted);
    const keyed_node *all = sorted.items;
    for (int64_t i = 0, words = 0; i < sorted.count && is_going_on(self); i++) {
        const front *one = open_own(self, all[i].node);
        if (one->is_small) {
            LIST_APPEND(&batch, int32_t, all[i].node);
            words += small_front_words(one);
        } else {
            factor_large(self, all[i].node);
        }
        if (batch.count && !failed() &&
            (words >= of->store->chunk_words || i + 1 == sorted.count ||
             all[i + 1].key > all[i].key)) {
            factor_small_fronts(self, batch.items, batch.count);
            batch.count = words = 0;
        }
        keep_pace(self, false);
    }
}

/* On a CPU: each thread takes whole subtrees, the dearest first, and goes through them depth first.
 * All threads then work on each front above those. */
static void factor_by_subtrees(worker *workers, int count, const double *costs)
{
    enum { SUBTREES_A_THREAD = 3 };
    const factoring *of = workers->of;
    const tree_node *nodes = of->tree->nodes;
    const int32_t fronts = of->tree->count;
    SCOPED_MEMORY double *below = allocate_zeroed(fronts + 1L, sizeof *below);
    SCOPED(list) subtrees = {0};
    if (!below) return;
    double total = 0;
    for (int32_t s = 0; s < fronts; s++) {
        below[s] += costs[s];
        below[nodes[s].parent] += below[s];
        total += is_own(of, s) ? costs[s] : 0;
    }
    const double most = count > 1 ? total / (SUBTREES_A_THREAD * count) : 0;
    for (int32_t s = 0; s < fronts; s++) {
        const int32_t up = nodes[s].parent;
        if (is_own(of, s) && below[s] <= most &&
            (up == fronts || !is_own(of, up) || below[up] > most))
            LIST_APPEND(&subtrees, keyed_node, -below[s], s);
    }
    sort_nodes(&subtrees);
    const keyed_node *roots = subtrees.items;
#pragma omp parallel num_threads(count) if (subtrees.count > 1)
    {
        worker *self = &workers[omp_get_thread_num()];
#pragma omp for schedule(dynamic) nowait
        for (int64_t i = 0; i < subtrees.count; i++)
            for (int32_t s = nodes[roots[i].node].first_descendant;
                 s <= roots[i].node && is_going_on(self); s++)
                factor_one(self, s);
        share_failure_with_team();
    }
    for (int i = 1; i < count; i++) arena_absorb(&workers->memory, &workers[i].memory);
    for (int32_t s = 0; s < fronts && is_going_on(workers); s++)
        if (is_own(of, s) && below[s] > most) factor_one(workers, s);
}

void factor_own_fronts(worker *workers, int count, const double *costs)
{
    if (device_is_host())
        factor_by_subtrees(workers, count, costs);
    else
        factor_by_heights(workers);
    keep_pace(workers, true);
}
