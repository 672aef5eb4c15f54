#include "symbolic/triangles.h"

#include <string.h>

edge_view edges_on(void *(*borrow)(buffer *, buffer_access), edge_lists *lists)
{
    return (edge_view){borrow(&lists->starts, READ), borrow(&lists->targets, READ),
                       borrow(&lists->sources, READ)};
}

void edge_lists_free(edge_lists *lists)
{
    FREE_BUFFERS(&lists->starts, &lists->targets, &lists->sources);
}

/* Leaves the end of each vertex's list where its start belongs. */
static void count_entries(const graph *b, int32_t *const starts[SIDES])
{
    for (int s = 0; s < SIDES; s++) memset(starts[s], 0, (b->n + 1L) * sizeof **starts);
    for (int32_t i = 0; i < b->n; i++) {
        for (int32_t at = b->starts[i]; at < b->starts[i + 1]; at++) {
            const int32_t j = b->targets[at];
            starts[LOWER][i] += j < i;
            starts[UPPER][j] += j > i;
        }
    }
    for (int s = 0; s < SIDES; s++)
        for (int32_t i = 0; i < b->n; i++) starts[s][i + 1] += starts[s][i];
}

triangles triangles_of(const graph *b)
{
    const int32_t n = b->n;
    triangles made = {n, divide_up(n, BLOCK), .farthest = buffer_of(n, SIDES * sizeof(int32_t))};
    made.first_blocks = buffer_of(made.blocks, sizeof(int32_t));
    int32_t *starts[SIDES], *targets[SIDES];
    uint8_t *sources[SIDES];
    for (int s = 0; s < SIDES; s++) {
        made.entries[s].starts = buffer_of(n + 1L, sizeof(int32_t));
        starts[s] = on_host(&made.entries[s].starts, WRITE);
    }
    if (failed()) return made;
    count_entries(b, starts);
    for (int s = 0; s < SIDES; s++) {
        made.entries[s].targets = buffer_of(starts[s][n], sizeof(int32_t));
        made.entries[s].sources = buffer_of(starts[s][n], sizeof(uint8_t));
        targets[s] = on_host(&made.entries[s].targets, WRITE);
        sources[s] = on_host(&made.entries[s].sources, WRITE);
    }
    int32_t(*farthest)[SIDES] = on_host(&made.farthest, WRITE);
    int32_t *first_blocks = on_host(&made.first_blocks, WRITE);
    if (failed()) return made;

    for (int32_t i = 0; i < n; i++) farthest[i][LOWER] = farthest[i][UPPER] = i;
    for (int32_t block = 0; block < made.blocks; block++) first_blocks[block] = block;
    for (int32_t i = 0; i < n; i++) {
        for (int32_t at = b->starts[i]; at < b->starts[i + 1]; at++) {
            const int32_t j = b->targets[at];
            if (j == i) continue;
            const int s = j > i;
            const int32_t high = s ? j : i, low = s ? i : j, place = --starts[s][high];
            targets[s][place] = low;
            sources[s][place] = high % BLOCK;
            farthest[low][!s] = (int32_t)greatest(farthest[low][!s], high);
            first_blocks[high / BLOCK] = (int32_t)least(first_blocks[high / BLOCK], low / BLOCK);
        }
    }
    return made;
}

void triangles_free(triangles *of)
{
    for (int s = 0; s < SIDES; s++) edge_lists_free(&of->entries[s]);
    buffer_free(&of->farthest);
    buffer_free(&of->first_blocks);
}
