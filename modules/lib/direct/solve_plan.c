#include "direct/solve_plan.h"

#include "core/device.h"

#include <stdlib.h>

typedef struct {
    int32_t level, run; /* a run is named after its first block */
    int32_t block, last_upper_child;
    int64_t chunk; /* 0 unless the factors are streamed */
    double below;
    bool is_in_subtree, is_mixed; /* the second, if other ranks have some of its subtree */
    int32_t others_level;         /* the highest of its children's, but for the last upper one */
} block_turn;

enum { NONE = -1 };

static double work_of(const factor_block *one)
{
    enum { BLOCK_WORK = 200 };
    return (double)one->pivots * one->order + BLOCK_WORK;
}

/* Light subtrees come first, several to a run, until that has a tile's share. */
static void gather_subtrees(const factor_block *blocks, int32_t count, double share,
                            block_turn *turns)
{
    for (int32_t b = 0; b < count; b++) {
        block_turn *up = &turns[blocks[b].parent];
        turns[b].below += work_of(&blocks[b]);
        turns[b].is_in_subtree = !turns[b].is_mixed && turns[b].below <= share;
        up->below += turns[b].below;
        up->is_mixed |= turns[b].is_mixed || (blocks[b].parent < count &&
                                              blocks[blocks[b].parent].owner != blocks[b].owner);
    }
    double work = 0;
    for (int32_t b = 0, run = NONE; b < count; b++) {
        if (!turns[b].is_in_subtree) continue;
        if (run == NONE || blocks[run].owner != blocks[b].owner) run = b, work = 0;
        turns[b].run = run;
        work += work_of(&blocks[b]);
        if (!turns[blocks[b].parent].is_in_subtree && work >= share) run = NONE;
    }
}

/* A small block goes on with its child's run if its other children come earlier, so that a chain is
 * one launch. */
static void find_levels(const factor_block *blocks, int32_t count, bool has_runs, block_turn *turns)
{
    for (int32_t b = 0; b <= count; b++) turns[b].last_upper_child = turns[b].others_level = NONE;
    for (int32_t b = 0; b < count; b++) {
        block_turn *own = &turns[b], *up = &turns[blocks[b].parent];
        own->block = b;
        if (own->is_in_subtree) {
            up->others_level = (int32_t)greatest(up->others_level, 0);
            continue;
        }
        const int32_t child = own->last_upper_child,
                      level = child == NONE ? NONE : turns[child].level;
        const bool goes_on = has_runs && level > own->others_level &&
                             blocks[child].owner == blocks[b].owner &&
                             !is_large_block(blocks[b].pivots, blocks[b].order) &&
                             !is_large_block(blocks[child].pivots, blocks[child].order);
        own->run = goes_on ? turns[child].run : b;
        own->level = goes_on ? level : (int32_t)greatest(level, own->others_level) + 1;
        const int32_t earlier = up->last_upper_child;
        const bool is_highest = earlier == NONE || own->level >= turns[earlier].level;
        if (earlier != NONE)
            up->others_level =
                (int32_t)greatest(up->others_level, is_highest ? turns[earlier].level : own->level);
        if (is_highest) up->last_upper_child = b;
    }
}

static int compare_turns(const void *left, const void *right)
{
    const block_turn *a = left, *b = right;
    if (a->level != b->level) return a->level - b->level;
    if (a->chunk != b->chunk) return a->chunk < b->chunk ? -1 : 1;
    return a->run != b->run ? a->run - b->run : a->block - b->block;
}

static void list_children(const factor_block *blocks, int32_t count, block_view *views,
                          int32_t *children)
{
    for (int32_t b = 0; b < count; b++) views[blocks[b].parent].children.count++;
    for (int32_t b = 0, first = 0; b <= count; b++) {
        const int64_t own = views[b].children.count;
        views[b].children = (range){first, 0};
        first += (int32_t)own;
    }
    for (int32_t b = 0; b < count; b++) {
        range *siblings = &views[blocks[b].parent].children;
        children[siblings->first + siblings->count++] = b;
    }
}

/* Within a subtree, children's vectors follow their parent's, and a block's descendants use the
 * room of its later siblings. That is free both on the way up and on the way down. */
static int64_t place_vectors(const factor_block *blocks, int32_t count, const block_turn *turns,
                             const int32_t *children, block_view *views)
{
    int64_t length = 0;
    for (int32_t b = count - 1; b >= 0; b--) {
        const int32_t up = blocks[b].parent;
        if (blocks[b].owner != comm_rank() && (up == count || blocks[up].owner != comm_rank()))
            continue;
        if (!turns[up].is_in_subtree) {
            views[b].vector = length;
            length += blocks[b].order;
        }
        if (!turns[b].is_in_subtree || blocks[b].owner != comm_rank()) continue;
        int64_t end = views[b].vector + blocks[b].order;
        FOR_ALL(child, children + views[b].children.first, views[b].children.count) {
            views[*child].vector = end;
            end += blocks[*child].order;
        }
        length = greatest(length, end);
    }
    return length;
}

typedef struct {
    block_factors *factors;
    block_view *views;
    bool streams;
    list sequence, run_starts, row_tiles, column_tiles;
} stage_tables;

static void add_block(stage_tables *to, solve_stage *stage, int32_t b)
{
    const factor_block *one = (const factor_block *)to->factors->blocks.items + b;
    LIST_APPEND(&to->sequence, int32_t, b);
    for (int32_t row = one->pivots; to->views[b].is_split && row < one->order;
         row += SOLVE_TILE_ROWS)
        LIST_APPEND(&to->row_tiles, block_tile, b, row);
    for (int32_t k = 0; to->views[b].is_split && k < one->pivots; k += COLUMNS_AT_ONCE)
        LIST_APPEND(&to->column_tiles, block_tile, b, k);
    stage->runs.count = to->run_starts.count - stage->runs.first;
    stage->row_tiles.count = to->row_tiles.count - stage->row_tiles.first;
    stage->column_tiles.count = to->column_tiles.count - stage->column_tiles.first;
    if (!to->streams) return;
    const int64_t first = stage->words.count ? least(stage->words.first, one->place.offset)
                                             : one->place.offset,
                  end = greatest(stage->words.first + stage->words.count,
                                 one->place.offset + one->upper + one->pivots * one->stride);
    stage->words = (range){first, end - first};
}

static void add_link(const stage_tables *from, int32_t b, list *links)
{
    const factor_block *blocks = from->factors->blocks.items, *one = &blocks[b];
    if (one->parent == from->factors->blocks.count) return;
    const int above = blocks[one->parent].owner;
    const bool is_own = one->owner == comm_rank();
    if (above != one->owner && (is_own || above == comm_rank()))
        LIST_APPEND(links, remote_link,
                    {from->views[b].vector + one->pivots, one->order - one->pivots},
                    is_own ? above : one->owner, is_own);
}

static int compare_numbers(const void *a, const void *b)
{
    return *(const int32_t *)a - *(const int32_t *)b;
}

/* The turns are sorted. Both ends of a link must list a level's in the same order, so by number. */
static void make_stages(const block_turn *turns, int32_t count, stage_tables *tables,
                        solve_plan *made)
{
    const factor_block *blocks = tables->factors->blocks.items;
    SCOPED(list) level = {0};
    const block_turn *last = NULL;
    solve_stage *stage = NULL;
    FOR_ALL(turn, turns, count) {
        const bool is_own = blocks[turn->block].owner == comm_rank();
        if (!stage || (is_own && last && last->chunk != turn->chunk)) {
            stage = list_extend(&made->stages, 1, sizeof *stage);
            if (!stage) return;
            *stage = (solve_stage){{tables->run_starts.count},
                                   {tables->row_tiles.count},
                                   {tables->column_tiles.count}};
        }
        LIST_APPEND(&level, int32_t, turn->block);
        if (is_own) {
            if (!last || last->run != turn->run)
                LIST_APPEND(&tables->run_starts, int32_t, (int32_t)tables->sequence.count);
            stage->chunk = turn->chunk;
            add_block(tables, stage, turn->block);
            last = turn;
        }
        if (failed() || (turn + 1 < turns + count && turn[1].level == turn->level)) continue;
        stage->links.first = made->links.count;
        if (comm_size() > 1) qsort(level.items, level.count, sizeof(int32_t), compare_numbers);
        FOR_ITEMS(const int32_t, b, &level) add_link(tables, *b, &made->links);
        stage->links.count = made->links.count - stage->links.first;
        level.count = 0;
        last = NULL;
        stage = NULL;
    }
    LIST_APPEND(&tables->run_starts, int32_t, (int32_t)tables->sequence.count);
}

static void point_at_factors(const stage_tables *tables, solve_plan *made)
{
    const factor_block *blocks = tables->factors->blocks.items;
    const int32_t *sequence = tables->sequence.items, *run_starts = tables->run_starts.items;
    int64_t most = 0;
    FOR_ITEMS(const solve_stage, stage, &made->stages) most = greatest(most, stage->words.count);
    const double *staging = buffer_room(&made->staging, most, sizeof *staging);
    FOR_ALL(stage, (const solve_stage *)made->stages.items, failed() ? 0 : made->stages.count)
        for (int32_t at = run_starts[stage->runs.first];
             at < run_starts[stage->runs.first + stage->runs.count]; at++) {
            const factor_block *one = &blocks[sequence[at]];
            const double *chunk =
                tables->streams
                    ? staging
                    : on_device(store_chunk(&tables->factors->store, one->place.chunk), READ);
            tables->views[sequence[at]].factors[ROWS] =
                chunk + (one->place.offset - stage->words.first);
            tables->views[sequence[at]].factors[COLUMNS] =
                tables->views[sequence[at]].factors[ROWS] + one->upper;
        }
}

/* What one tile takes on its way through subtrees; 0 if some rank's factors are streamed. */
static double tile_share(const block_factors *factors)
{
    enum { LEAST_SHARE = 1 << 13, RUNS_A_CORE = 24, RUNS_ON_A_GPU = 4096 };
    double total = 0;
    FOR_ITEMS(const factor_block, one, &factors->blocks) total += work_of(one);
    const int64_t runs =
        comm_sum(device_is_host() ? (int64_t)RUNS_A_CORE * device_threads() : RUNS_ON_A_GPU);
    return comm_max(factors->store.spilled) ? 0
                                            : (double)greatest((int64_t)total / runs, LEAST_SHARE);
}

bool plan_solves(block_factors *factors, solve_plan *made)
{
    const factor_block *blocks = factors->blocks.items;
    const int32_t count = (int32_t)factors->blocks.count;
    const double share = tile_share(factors);
    *made = (solve_plan){.views = buffer_of(count + 1L, sizeof(block_view)),
                         buffer_of(count, sizeof(int32_t))};
    stage_tables tables = {factors, on_host(&made->views, WRITE), factors->store.spilled};
    int32_t *children = on_host(&made->children, WRITE);
    SCOPED_MEMORY block_turn *turns = allocate_zeroed(count + 1L, sizeof *turns);
    if (tables.streams) store_spill(&factors->store);
    if (!all_ok()) return false;

    gather_subtrees(blocks, count, share, turns);
    find_levels(blocks, count, share > 0, turns);
    tables.views[count] = (block_view){0};
    for (int32_t b = 0; b < count; b++) {
        const factor_block *one = &blocks[b];
        tables.views[b] = (block_view){{0},
                                       one->stride,
                                       one->pivots,
                                       one->order,
                                       one->first_pivot,
                                       one->first_place,
                                       .is_split = !turns[b].is_in_subtree &&
                                                   is_large_block(one->pivots, one->order)};
        if (tables.streams && one->owner == comm_rank()) turns[b].chunk = one->place.chunk;
    }
    list_children(blocks, count, tables.views, children);
    made->vector_length = place_vectors(blocks, count, turns, children, tables.views);
    qsort(turns, count, sizeof *turns, compare_turns);
    make_stages(turns, count, &tables, made);
    if (!failed()) point_at_factors(&tables, made);
    made->sequence = buffer_from_list(&tables.sequence, sizeof(int32_t));
    made->run_starts = buffer_from_list(&tables.run_starts, sizeof(int32_t));
    made->row_tiles = buffer_from_list(&tables.row_tiles, sizeof(block_tile));
    made->column_tiles = buffer_from_list(&tables.column_tiles, sizeof(block_tile));
    return all_ok();
}

void solve_plan_free(solve_plan *of)
{
    list_free(&of->stages);
    list_free(&of->links);
    FREE_BUFFERS(&of->views, &of->children, &of->sequence, &of->run_starts, &of->row_tiles,
                 &of->column_tiles, &of->staging);
    *of = (solve_plan){0};
}
