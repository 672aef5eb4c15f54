/* By rising degree, each vertex joins the neighbouring community that gains the most modularity,
 * and brings its own along. A community's edges are summed only when its vertex's turn comes. */
#include "ordering/communities.h"

#include "core/kernel.h"

enum { NO_VERTEX = -1 };

typedef struct {
    int32_t target, weight;
} summed_edge;

/* What every edge looks at. */
typedef struct {
    int32_t joined; /* toward its community's vertex; itself, if it is that */
    int32_t weight; /* of the edges to it from the community in turn */
} community_link;

typedef struct {
    summed_edge *edges; /* from its turn until that of the vertex that it joined */
    int32_t edge_count, strength, child, sibling;
    bool has_had_turn;
} community;

typedef struct {
    const graph *graph;
    community_link *links;
    community *all;
    int32_t *touched, touched_count;
} merging;

static void merging_free(merging *of)
{
    FOR_ALL(one, of->all, of->all ? of->graph->n : 0) release(one->edges);
    release(of->links);
    release(of->all);
    release(of->touched);
}

static inline void add_edge(merging *to, int32_t vertex, int32_t weight)
{
    community_link *links = to->links;
    int32_t root = links[vertex].joined;
    while (links[root].joined != root) root = links[root].joined = links[links[root].joined].joined;
    links[vertex].joined = root;
    to->touched[to->touched_count] = root;
    to->touched_count += !links[root].weight;
    links[root].weight += weight;
}

static void sum_edges(merging *of, int32_t vertex)
{
    const graph *given = of->graph;
    of->touched_count = 0;
    for (int32_t at = given->starts[vertex]; at < given->starts[vertex + 1]; at++)
        add_edge(of, given->targets[at], 1);
    for (int32_t child = of->all[vertex].child; child != NO_VERTEX;
         child = of->all[child].sibling) {
        community *member = &of->all[child];
        FOR_ALL(edge, member->edges, member->edge_count) add_edge(of, edge->target, edge->weight);
        release(member->edges);
        member->edges = NULL;
    }
}

/* The gain is w - s s' / 2m, for w edges between communities with the degree sums s and s'. */
static int32_t best_neighbour(const merging *of, int32_t vertex)
{
    const double share = of->all[vertex].strength / (double)of->graph->starts[of->graph->n];
    double greatest_gain = 0;
    int32_t best = NO_VERTEX;
    FOR_ALL(other, of->touched, of->touched_count) {
        if (of->links[*other].weight <= greatest_gain || *other == vertex) continue;
        const double gain = of->links[*other].weight - share * of->all[*other].strength;
        if (gain > greatest_gain) greatest_gain = gain, best = *other;
    }
    return best;
}

static void take_turn(merging *of, int32_t vertex)
{
    community *own = &of->all[vertex];
    sum_edges(of, vertex);
    const int32_t best = best_neighbour(of, vertex);
    own->has_had_turn = true;
    if (best != NO_VERTEX) {
        community *other = &of->all[best];
        of->links[vertex].joined = best;
        other->strength += own->strength;
        own->sibling = other->child;
        other->child = vertex;
        if (!other->has_had_turn) own->edges = allocate(of->touched_count, sizeof *own->edges);
    }
    FOR_ALL(other, of->touched, of->touched_count) {
        if (own->edges && *other != vertex && *other != best)
            own->edges[own->edge_count++] = (summed_edge){*other, of->links[*other].weight};
        of->links[*other].weight = 0;
    }
}

static void sort_by_degree(const graph *of, int32_t *order)
{
    SCOPED_MEMORY int32_t *firsts = allocate_zeroed(of->n + 1L, sizeof *firsts);
    if (!firsts) return;
    for (int32_t i = 0; i < of->n; i++) firsts[of->starts[i + 1] - of->starts[i] + 1]++;
    for (int32_t degree = 0; degree < of->n; degree++) firsts[degree + 1] += firsts[degree];
    for (int32_t i = 0; i < of->n; i++) order[firsts[of->starts[i + 1] - of->starts[i]]++] = i;
}

/* Depth first. The stack turns the children round, so the first to join comes first. */
static void number_trees(merging *of, int32_t *order)
{
    int32_t *stack = of->touched, depth = 0;
    for (int32_t root = 0; root < of->graph->n; root++) {
        if (of->links[root].joined == root) stack[depth++] = root;
        while (depth) {
            const int32_t vertex = *order++ = stack[--depth];
            for (int32_t child = of->all[vertex].child; child != NO_VERTEX;
                 child = of->all[child].sibling)
                stack[depth++] = child;
        }
    }
}

void order_by_communities(const graph *of, int32_t *order)
{
    enum { AHEAD = 4 };
    const int32_t n = of->n;
    SCOPED(merging) state = {of, allocate(n, sizeof(community_link)),
                             allocate_zeroed(n, sizeof(community)),
                             allocate(n + 1L, sizeof(int32_t))};
    sort_by_degree(of, order);
    for (int32_t i = 0; i < n && !failed(); i++) {
        state.links[i] = (community_link){i};
        state.all[i] =
            (community){.strength = of->starts[i + 1] - of->starts[i], NO_VERTEX, NO_VERTEX};
    }
    for (int32_t turn = 0; turn < n && !failed(); turn++) {
        const int32_t later = order[least(turn + 2L * AHEAD, n - 1)],
                      soon = order[least(turn + AHEAD, n - 1)];
        PREFETCH(state.all + later);
        prefetch_bytes(of->targets + of->starts[later], 0, 128);
        for (int32_t at = of->starts[soon]; at < of->starts[soon + 1]; at++)
            PREFETCH(state.links + of->targets[at]);
        take_turn(&state, order[turn]);
    }
    if (!failed()) number_trees(&state, order);
}
