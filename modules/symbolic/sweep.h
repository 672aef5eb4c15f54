/* The search of one group: BLOCK consecutive sources at once, a bit each. It sweeps upward through
 * the blocks that the group reaches, and leaves the tile of the factor for each: for each vertex of
 * the block, the sources that have an entry there. Its lanes are the block's vertices or edges. */
#pragma once

#include "symbolic/lanes.h"
#include "symbolic/pruning.h"

typedef struct {
    edge_view entries, exits;
    const uint64_t *reached_from;
    const int32_t *first_blocks;
    int64_t n, blocks;
} sweep_graph;

/* What a running group needs to itself. It is all zero between groups. */
typedef struct {
    uint64_t *masks;   /* [blocks][BLOCK]: the sources that have come to a vertex from outside */
    uint64_t *seeds;   /* [blocks]: the vertices whose mask is not 0 */
    uint64_t *pending; /* a bit a block: those with seeds */
} sweep_slot;

static inline int64_t slot_words(int64_t blocks)
{
    return round_up(blocks * (BLOCK + 1) + divide_up(blocks, BLOCK), BLOCK);
}

static inline sweep_slot slot_at(uint64_t *words, int64_t blocks, int64_t index)
{
    words += index * slot_words(blocks);
    return (sweep_slot){words, words + blocks * BLOCK, words + blocks * (BLOCK + 1)};
}

static inline void bring_sources(sweep_slot slot, uint32_t vertex, uint64_t sources)
{
    const uint32_t block = vertex / BLOCK;
    lane_or(&slot.masks[vertex], sources);
    lane_or(&slot.seeds[block], 1UL << vertex % BLOCK);
    lane_or(&slot.pending[block / BLOCK], 1UL << block % BLOCK);
}

TILE_FUNCTION void sweep_begin(sweep_graph g, sweep_slot slot, int64_t group)
{
    const int64_t first = g.entries.starts[group * BLOCK];
    FOR_COLLIDING_LANES(at, g.entries.starts[least((group + 1) * BLOCK, g.n)] - first)
        bring_sources(slot, g.entries.targets[first + at], 1UL << g.entries.sources[first + at]);
}

/* The lowest block with seeds, none being below `from`. The group's own block always comes last. */
static inline int64_t next_block(sweep_slot slot, int64_t from, int64_t group)
{
    for (int64_t word = from / BLOCK; word <= group / BLOCK; word++)
        if (slot.pending[word]) return word * BLOCK + __builtin_ctzl(slot.pending[word]);
    return group;
}

TILE_FUNCTION void follow_exits(sweep_graph g, sweep_slot slot, int64_t group, const uint64_t *tile,
                                int64_t first, int64_t end)
{
    FOR_COLLIDING_LANES(at, end - first) {
        const uint64_t sources = tile[g.exits.sources[first + at]];
        const int32_t target = g.exits.targets[first + at];
        if (sources && target < (group + 1) * BLOCK) bring_sources(slot, target, sources);
    }
}

TILE_FUNCTION void sweep_block(sweep_graph g, sweep_slot slot, int64_t group, int64_t block,
                               uint64_t *restrict tile)
{
    uint64_t *restrict masks = slot.masks + block * BLOCK;
    const uint64_t *restrict reached_from = g.reached_from + block * BLOCK;
    const uint64_t seeds = slot.seeds[block];
    FOR_LANES(v, BLOCK) tile[v] = 0;
    FOR_BITS_AND_LANES(u, seeds, v, BLOCK) {
        const uint64_t sources = masks[u];
        tile[v] |= reached_from[v] & 1UL << u ? sources : 0;
    }
    /* In its own block, a source has entries only before itself. */
    const uint64_t beyond = block == group ? 0 : ~0UL;
    FOR_LANES(v, BLOCK) {
        tile[v] &= ~1UL << v | beyond;
        masks[v] = 0;
    }
    FOR_LANES(once, 1) {
        slot.seeds[block] = 0;
        slot.pending[block / BLOCK] &= ~(1UL << block % BLOCK);
    }
    if (block == group) return;
    /* Usually all exits are lanes at once. Very many are taken only from sources that matter. */
    const int32_t *starts = g.exits.starts + block * BLOCK;
    if (starts[BLOCK] - starts[0] <= 4 * BLOCK)
        follow_exits(g, slot, group, tile, starts[0], starts[BLOCK]);
    else
        for (int v = 0; v < BLOCK; v++)
            if (tile[v]) follow_exits(g, slot, group, tile, starts[v], starts[v + 1]);
}

/* clang-format off */

/* Runs its body on each tile of a group, in rising order of the blocks. */
#define FOR_REACHED_BLOCKS(block, tile, g, slot, group) \
    sweep_begin(g, slot, group); \
    for (int64_t from_ = (g).first_blocks[group], block; \
         from_ <= (group) && (block = next_block(slot, from_, group), \
                              sweep_block(g, slot, group, block, tile), true); \
         from_ = block + 1)

/* clang-format on */
