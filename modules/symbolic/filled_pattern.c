/* The search runs again, and cuts each tile into words that lie along rows. These go to the ranks
 * that own the rows, which sort them and spell out their bits. */
#include "symbolic/filled_pattern.h"

/* Keeps the slots' cursors on cache lines of their own. */
enum { CURSOR_GAP = 16 };

typedef struct {
    int64_t row;
    int64_t place; /* SIDES · block + side, which orders the words of a row */
    uint64_t bits;
} row_word;

/* The diagonal goes with U. */
static inline row_word word_of(const uint64_t *tile, int64_t s, int64_t group, int64_t block,
                               int64_t lane)
{
    if (s == UPPER)
        return (row_word){block * BLOCK + lane, SIDES * group + UPPER,
                          tile[lane] | (uint64_t)(block == group) << lane};
    uint64_t bits = 0;
    for (int v = 0; v < BLOCK; v++) bits |= (tile[v] >> lane & 1) << v;
    return (row_word){group * BLOCK + lane, SIDES * block + LOWER, bits};
}

TILE_FUNCTION void list_tile(const uint64_t *tile, int64_t s, int64_t group, int64_t block,
                             int64_t n, int64_t *cursor, row_word *words)
{
    FOR_COLLIDING_LANES(lane, BLOCK) {
        const row_word word = word_of(tile, s, group, block, lane);
        if (!word.bits || word.row >= n) continue;
        const int64_t place = lane_add(cursor, 1);
        if (words) words[place] = word;
    }
}

/* Each slot writes from its cursor on. With nowhere to write, the cursors only count. */
static void list_words(search *of, int64_t s, group_batch batch, buffer *of_slots, row_word *words)
{
    const sweep_graph g = search_graph(of, s);
    uint64_t *workspace = on_device(&of->workspace, UPDATE);
    int64_t *cursors = on_device(of_slots, UPDATE);
    const int64_t slots = of->slots;
    FOR_NARROW_TILES(index, slots, BLOCK) {
        const sweep_slot slot = slot_at(workspace, g.blocks, index);
        _Alignas(64) uint64_t tile[BLOCK];
        for (int64_t group = batch.first + index * batch.stride; group < batch.end;
             group += batch.step) {
            FOR_REACHED_BLOCKS(block, tile, g, slot, group)
                list_tile(tile, s, group, block, g.n, &cursors[index * CURSOR_GAP], words);
        }
    }
}

static void deliver_batch(search *of, side s, group_batch batch, list *received)
{
    SCOPED(buffer) cursors = buffer_zeroed(of->slots * CURSOR_GAP, sizeof(int64_t));
    list_words(of, s, batch, &cursors, NULL);
    int64_t *starts = on_host(&cursors, UPDATE);
    int64_t total = 0;
    for (int64_t slot = 0; starts && slot < of->slots; slot++) {
        const int64_t count = starts[slot * CURSOR_GAP];
        starts[slot * CURSOR_GAP] = total;
        total += count;
    }
    SCOPED(buffer) words = buffer_of(total, sizeof(row_word));
    list_words(of, s, batch, &cursors, on_device(&words, WRITE));
    int64_t count = 0;
    SCOPED_MEMORY row_word *own =
        deliver_to_owners(on_host(&words, READ), total, sizeof *own, of->entries.n, &count);
    row_word *end = list_extend(received, count, sizeof *end);
    for (int64_t i = 0; !failed() && i < count; i++) end[i] = own[i];
}

/* A stable counting sort by a key in [0, keys). */
static void sort_words(const row_word *from, row_word *to, int64_t count, bool by_row, range keys)
{
    SCOPED_MEMORY int64_t *starts = allocate_zeroed(keys.count + 1, sizeof *starts);
    if (!starts) return;
    for (int64_t i = 0; i < count; i++)
        starts[(by_row ? from[i].row : from[i].place) - keys.first + 1]++;
    counts_to_starts(starts, keys.count);
    for (int64_t i = 0; i < count; i++)
        to[starts[(by_row ? from[i].row : from[i].place) - keys.first]++] = from[i];
}

static void spell_out(list *received, int64_t blocks, sparse *made)
{
    const range own = made->own;
    const int64_t count = received->count;
    row_word *words = received->items;
    {
        SCOPED_MEMORY row_word *by_place = allocate(count, sizeof *by_place);
        sort_words(words, by_place, count, false, (range){0, SIDES * blocks});
        sort_words(by_place, words, count, true, own);
    }
    made->starts = buffer_zeroed(own.count + 1, sizeof(int64_t));
    int64_t *starts = on_host(&made->starts, UPDATE);
    if (failed()) return;
    for (int64_t i = 0; i < count; i++)
        starts[words[i].row - own.first + 1] += __builtin_popcountl(words[i].bits);
    made->indices = buffer_of(counts_to_starts(starts, own.count), sizeof(int32_t));
    int32_t *index = on_host(&made->indices, WRITE);
    for (int64_t i = 0; index && i < count; i++)
        FOR_BITS(bit, words[i].bits)
            *index++ = (int32_t)(words[i].place / SIDES * BLOCK + bit - own.first);
}

void build_filled_pattern(search *of, int64_t entries, sparse *made)
{
    const int64_t n = of->entries.n;
    *made = (sparse){n, n, .is_pattern = true, .own = own_share(n)};
    SCOPED(list) received = {0};
    memory_fits_each_rank((double)sizeof(int32_t) * (double)entries / comm_size());
    for (int s = 0; s < SIDES; s++)
        for (group_batch batch = {0}; next_batch(of, &batch);)
            deliver_batch(of, s, batch, &received);
    spell_out(&received, of->entries.blocks, made);
    if (all_ok() || !failed_with(STEP_FAILED)) return;
    locate_failure("the pattern of L + U has %ld entries, and takes %s or more. Use more nodes, or "
                   "pattern: false for the counts alone",
                   entries, bytes_text((double)sizeof(int32_t) * (double)entries).text);
}
