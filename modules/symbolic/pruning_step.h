/* Adds one vertex i to the pruned graph. A kernel and the host both take this step.
 *
 * An entry U(k,i) gives the LOWER side an edge from k to i, and L(i,k) gives the UPPER side one,
 * but only while k is live. It retires once it has both entries for some i, since i's row and
 * column then hold the rest of its own (Eisenstat and Liu), or once its row or its column has
 * ended. So the step looks only for the live vertices that i reaches, and shortens the paths
 * through retired ones as it goes. On a symmetric pattern this is Liu's algorithm for the
 * elimination tree. */
#pragma once

#include "symbolic/triangles.h"

enum { NO_EDGE = -1 };

typedef struct {
    int32_t source, target, next;
} rising_edge;

typedef struct {
    int32_t edges;    /* the first of a list, NO_EDGE, or shortcut_to() its only target */
    int32_t seen_by;  /* the last vertex whose search came here */
    int32_t latest;   /* the last target that it had an entry for; itself at first */
    int32_t farthest; /* the last target that it can have an entry for */
} vertex_side;

typedef struct {
    vertex_side sides[SIDES];
} vertex;

typedef struct {
    edge_view entries;
    rising_edge *edges;
    uint64_t *reached_from;
    int32_t *exit_counts; /* [n] */
    int32_t *queue;       /* [n] */
} growing_side;

typedef struct {
    growing_side sides[SIDES];
    vertex *vertices;
    const int32_t (*farthest)[SIDES];
} growing_graph;

/* Its own inverse. */
static inline int32_t shortcut_to(int32_t target) { return -2 - target; }

static inline bool is_live(const vertex *k, int32_t i)
{
    return (k->sides[LOWER].farthest >= i) & (k->sides[UPPER].farthest >= i);
}

/* Follows short cuts, and halves the path. */
static inline int32_t skip_retired(vertex *vertices, int s, int32_t k)
{
    for (int32_t link; (link = vertices[k].sides[s].edges) < NO_EDGE;) {
        const int32_t next = shortcut_to(link), after = vertices[next].sides[s].edges;
        if (after >= NO_EDGE) return next;
        vertices[k].sides[s].edges = after;
        k = shortcut_to(after);
    }
    return k;
}

/* For a retired vertex. */
static inline void shorten(vertex_side *k, const rising_edge *edges)
{
    if (k->edges != NO_EDGE && edges[k->edges].next == NO_EDGE)
        k->edges = shortcut_to(edges[k->edges].target);
}

static inline int32_t enqueue(vertex *vertices, int s, int32_t i, int32_t k, int32_t *queue,
                              int32_t count)
{
    queue[count] = k;
    count += vertices[k].sides[s].seen_by != i;
    vertices[k].sides[s].seen_by = i;
    return count;
}

/* Moves the live vertices that i reaches to the front of the queue, and returns how many. */
static inline int32_t find_live(const growing_side *own, vertex *vertices, int s, int32_t i,
                                int32_t *queue)
{
    int32_t count = 0, live = 0;
    for (int32_t at = own->entries.starts[i]; at < own->entries.starts[i + 1]; at++)
        count = enqueue(vertices, s, i, skip_retired(vertices, s, own->entries.targets[at]), queue,
                        count);
    for (int32_t done = 0; done < count; done++) {
        const int32_t k = queue[done];
        int32_t *const first = &vertices[k].sides[s].edges, previous = NO_EDGE;
        /* An edge goes if it now leads where the one before it does, or to a dead end. */
        for (int32_t *link = first; *link != NO_EDGE;) {
            rising_edge *edge = &own->edges[*link];
            const int32_t j = skip_retired(vertices, s, edge->target);
            if (j == previous ||
                (vertices[j].sides[s].edges == NO_EDGE && !is_live(&vertices[j], i))) {
                *link = edge->next;
                continue;
            }
            count = enqueue(vertices, s, i, j, queue, count);
            previous = j;
            link = &edge->next;
        }
        if (is_live(&vertices[k], i))
            queue[live++] = k;
        else
            shorten(&vertices[k].sides[s], own->edges);
    }
    return live;
}

/* Gives side s an edge to i from each of the live vertices that the other side's search found. */
static inline int32_t add_edges(const growing_side *own, vertex *vertices, int s, int32_t i,
                                const int32_t *live, int32_t count, int32_t edge_count)
{
    uint64_t reached_from = 1UL << i % BLOCK;
    for (int32_t at = 0; at < count; at++) {
        const int32_t k = live[at];
        vertex_side *from = &vertices[k].sides[s];
        const int32_t through = from->latest;
        from->latest = i;
        if (through != k && vertices[through].sides[!s].seen_by == i) continue;
        own->edges[edge_count] = (rising_edge){k, i, from->edges};
        from->edges = edge_count++;
        if (k / BLOCK == i / BLOCK)
            reached_from |= own->reached_from[k];
        else
            own->exit_counts[k]++;
    }
    own->reached_from[i] = reached_from;
    return edge_count;
}

/* The entries of i must lie among vertices that have been added, from `first` on. Each side's next
 * edge is number edge_counts[side], and there must be room for i - first more. */
static inline void add_vertex(const growing_graph *g, int32_t first, int32_t i,
                              int32_t *edge_counts)
{
    vertex *const vertices = g->vertices;
    int32_t *const live[SIDES] = {g->sides[LOWER].queue + first, g->sides[UPPER].queue + first};
    int32_t counts[SIDES];
#pragma unroll
    for (int s = 0; s < SIDES; s++) {
        counts[s] = find_live(&g->sides[s], vertices, s, i, live[s]);
        int32_t farthest = g->farthest[i][s];
        for (int32_t at = 0; at < counts[s]; at++)
            farthest = (int32_t)greatest(farthest, vertices[live[s][at]].sides[s].farthest);
        vertices[i].sides[s] = (vertex_side){NO_EDGE, i, i, farthest};
    }
#pragma unroll
    for (int s = 0; s < SIDES; s++)
        edge_counts[s] =
            add_edges(&g->sides[s], vertices, s, i, live[!s], counts[!s], edge_counts[s]);
    for (int32_t at = 0; at < counts[LOWER]; at++) {
        vertex *k = &vertices[live[LOWER][at]];
        if (k->sides[UPPER].seen_by != i) continue;
        k->sides[LOWER].farthest = i;
#pragma unroll
        for (int s = 0; s < SIDES; s++) shorten(&k->sides[s], g->sides[s].edges);
    }
}
