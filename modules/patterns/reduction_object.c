/* Sums of reals must repeat, so none is atomic. Each lane has its own copy of the table, and the
 * copies are merged in order. If there is no room for so many, a block is sorted by slot, and the
 * lane at the head of each run merges that. */
#include "patterns/reduction_object.h"

#include "core/random.h"
#include "core/scan.h"
#include "core/sort.h"

#define FREE_SLOT INT64_MIN

enum { SMALL_TABLE = 1 << 16, SPARE_SLOTS = 2 };

reduction_object reduction_object_of(fold_kind fold, int64_t width)
{
    return (reduction_object){fold, width, INT64_MAX, INT64_MIN};
}

void reduction_object_free(reduction_object *of)
{
    FREE_BUFFERS(&of->keys, &of->table, &of->block_slots);
}

void survey_keys(reduction_object *of, item_block block)
{
    int64_t low = of->least, high = of->greatest;
    const int64_t *keys = block.keys, *kept = block.kept;
    FOR_EACH_REDUCING(i, block.count, reduction(min : low) reduction(max : high)) {
        const bool counts = !kept || kept[i];
        low = least(low, counts ? keys[i] : INT64_MAX);
        high = greatest(high, counts ? keys[i] : INT64_MIN);
    }
    of->least = low;
    of->greatest = high;
    of->items += block.count;
}

bool needs_hashing(reduction_object *of)
{
    if (of->least > of->greatest) of->least = of->greatest = 0;
    return of->is_hashed = (uint64_t)of->greatest - (uint64_t)of->least >=
                           (uint64_t)greatest(of->items / 2, SMALL_TABLE / of->width);
}

/* Adds the key if it is new, and counts that. The last slot is that of FREE_SLOT itself. */
static inline int64_t claim_slot(int64_t *table, int64_t mask, int64_t key, int64_t *added)
{
    if (key == FREE_SLOT) return mask + 1;
    for (int64_t slot = (int64_t)scramble(key) & mask;; slot = (slot + 1) & mask) {
        int64_t found = __atomic_load_n(&table[slot], __ATOMIC_RELAXED);
        if (found == FREE_SLOT && __atomic_compare_exchange_n(&table[slot], &found, key, false,
                                                              __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return ++*added, slot;
        if (found == key) return slot;
    }
}

/* A merge takes about a nanosecond, and memory over a hundred. */
enum { KEYS_AHEAD = 16, MERGES_AHEAD = 128 };

/* Leaves each item's slot, if there is room for those. Returns the keys that were new. */
static int64_t claim_slots(buffer *hashed, item_block block, int64_t *slots)
{
    int64_t *table = on_device(hashed, UPDATE), added = 0;
    const int64_t mask = hashed->count - 2, count = block.count, *keys = block.keys,
                  *kept = block.kept;
    FOR_EACH_REDUCING(i, count, reduction(+ : added)) {
        PREFETCH(&table[(int64_t)scramble(keys[least(i + KEYS_AHEAD, count - 1)]) & mask]);
        int64_t is_new = 0;
        const int64_t slot = !kept || kept[i] ? claim_slot(table, mask, keys[i], &is_new) : 0;
        if (slots) slots[i] = slot;
        added += is_new;
    }
    return added;
}

static void resize_hash_table(reduction_object *of, int64_t keys)
{
    const int64_t size = (1L << bit_length(keys + keys / 2)) + 1;
    if (size == of->keys.count) return;
    buffer made = buffer_of(size, sizeof(int64_t));
    int64_t *table = on_device(&made, WRITE);
    FOR_EACH(slot, size) table[slot] = FREE_SLOT;
    if (of->keys.count)
        claim_slots(&made, (item_block){of->keys.count, on_device(&of->keys, READ)}, NULL);
    buffer_free(&of->keys);
    of->keys = made;
}

void note_keys(reduction_object *of, item_block block)
{
    const int64_t most = of->key_count + block.count;
    if (most + most / 2 >= of->keys.count - 1) resize_hash_table(of, most);
    of->key_count += claim_slots(&of->keys, block, NULL);
}

void open_slots(reduction_object *of, int64_t items)
{
    enum { GPU_LANES = 16, FEW_WORDS = 1 << 22 };
    if (of->is_hashed) resize_hash_table(of, of->key_count + 1);
    of->slots = of->is_hashed ? of->keys.count : of->greatest - of->least + 1;
    const int64_t row = 1 + of->width, words = (of->slots + SPARE_SLOTS) * row;
    const int64_t wanted = least((int64_t)device_width() * (device_is_host() ? 1 : GPU_LANES),
                                 divide_up(items + 1, 1024)),
                  possible = greatest(greatest(items * row / 2, FEW_WORDS) / words, 1);
    of->copies = 4 * possible >= wanted ? least(wanted, possible) : 0;
    of->table = buffer_of(greatest(of->copies, 1) * round_up(words, 16), sizeof(word));
    word *table = on_device(&of->table, WRITE);
    const word neutral = neutral_of(of->fold);

    const int64_t stride = round_up(words, 16), count = of->table.count;
    FOR_EACH(i, count) table[i].integer = neutral.integer && i % stride % row ? neutral.integer : 0;
}

typedef struct {
    item_block block;
    word *table;
    int64_t least, slots, width, fold, copy_stride;
} merging;

/* Two spare slots take the strays and the items that are left out. */
ELEMENTARY int64_t slot_of_item(const merging *m, int64_t i)
{
    const uint64_t slot = (uint64_t)m->block.keys[i] - (uint64_t)m->least;
    return m->block.kept && !m->block.kept[i] ? m->slots + 1
           : slot < (uint64_t)m->slots        ? (int64_t)slot
                                              : m->slots;
}

ELEMENTARY void merge_item(word *restrict row, const word *restrict values, int64_t width,
                           int64_t fold)
{
    row->integer++;
    if (fold == SUM)
        for (int64_t c = 0; c < width; c++) row[1 + c].real += values[c].real;
    else
        for (int64_t c = 0; c < width; c++) row[1 + c] = folded_pair(fold, row[1 + c], values[c]);
}

ELEMENTARY void merge_items(const merging *m, word *table, range own, int64_t step, int64_t width,
                            int64_t fold)
{
    const int64_t end = own.first + own.count;
    const bool is_large = m->copy_stride > SMALL_TABLE;
    for (int64_t i = own.first; i < end; i += step) {
        if (is_large && i + 2L * MERGES_AHEAD < end) {
            PREFETCH(table + slot_of_item(m, i + MERGES_AHEAD) * (1 + width));
            if (i % 8 == 0) {
                PREFETCH_ONCE(m->block.keys + i + 2L * MERGES_AHEAD);
                PREFETCH_ONCE(m->block.values + (i + MERGES_AHEAD) * width);
            }
        }
        merge_item(table + slot_of_item(m, i) * (1 + width), m->block.values + i * width, width,
                   fold);
    }
}

/* A GPU's lanes take turns at the items, so that they read side by side. */
static void merge_into_copies(merging m, int64_t copies)
{
    const int64_t each = device_is_host() ? 1 : 64;
    FOR_NARROW_TILES(tile, divide_up(copies, each), each)
        FOR_COLLIDING_LANES(lane, least(copies - tile * each, each)) {
            const merging own = m;
            const int64_t copy = tile * each + lane, step = each > 1 ? copies : 1;
            const range items = each > 1 ? (range){copy, own.block.count - copy}
                                         : share_of(own.block.count, copy, copies);
            word *table = own.table + copy * own.copy_stride;
            if (!OFFLOAD_BUILD && own.width == 1 && own.fold == SUM)
                merge_items(&own, table, items, 1, 1, SUM);
            else if (!OFFLOAD_BUILD && own.width == 1 && own.fold == WHOLE_SUM)
                merge_items(&own, table, items, 1, 1, WHOLE_SUM);
            else if (!OFFLOAD_BUILD && own.width == 3 && own.fold == SUM)
                merge_items(&own, table, items, 1, 3, SUM);
            else
                merge_items(&own, table, items, step, own.width, own.fold);
        }
}

static void merge_by_sorting(reduction_object *of, merging m)
{
    const int64_t count = m.block.count;
    SCOPED(buffer) keys = buffer_of(count, sizeof(int64_t));
    SCOPED(buffer) payloads = buffer_of(count, sizeof(int64_t));
    int64_t *slots = on_device(&keys, WRITE), *order = on_device(&payloads, WRITE);
    FOR_EACH(i, count) slots[i] = slot_of_item(&m, i), order[i] = i;
    sort_by_key(&keys, &payloads, bit_length(of->slots + SPARE_SLOTS));
    slots = on_device(&keys, READ);
    order = on_device(&payloads, READ);
    FOR_TILES(tile, divide_up(count, TILE_LANES))
        FOR_COLLIDING_LANES(lane, least(count - tile * TILE_LANES, TILE_LANES)) {
            const int64_t head = tile * TILE_LANES + lane, slot = slots[head];
            if (slot > m.slots || (head && slots[head - 1] == slot)) continue;
            for (int64_t i = head; i < count && slots[i] == slot; i++)
                merge_item(m.table + slot * (1 + m.width), m.block.values + order[i] * m.width,
                           m.width, m.fold);
        }
}

void merge_block(reduction_object *of, item_block block)
{
    merging m = {block,
                 on_device(&of->table, UPDATE),
                 of->is_hashed ? 0 : of->least,
                 of->slots,
                 of->width,
                 of->fold,
                 of->table.count / greatest(of->copies, 1)};
    if (of->is_hashed) {
        int64_t *slots = buffer_room(&of->block_slots, block.count, sizeof *slots);
        claim_slots(&of->keys, block, slots);
        m.block.keys = slots;
    }
    if (of->copies)
        merge_into_copies(m, of->copies);
    else
        merge_by_sorting(of, m);
}

static void merge_copies(reduction_object *of)
{
    word *table = on_device(&of->table, UPDATE);
    const int64_t copies = of->copies, row = 1 + of->width, fold = of->fold,
                  stride = of->table.count / greatest(copies, 1);
    const int64_t slots = copies > 1 ? of->slots + 1 : 0;
    FOR_EACH(slot, slots)
        for (int64_t copy = 1; copy < copies; copy++) {
            word *total = table + slot * row;
            const word *more = total + copy * stride;
            total->integer += more->integer;
            if (fold == SUM)
                for (int64_t c = 1; c < row; c++) total[c].real += more[c].real;
            else
                for (int64_t c = 1; c < row; c++) total[c] = folded_pair(fold, total[c], more[c]);
        }
}

ELEMENTARY void write_entry(word *entry, int64_t key, const word *row, int64_t words)
{
    entry[ENTRY_OWNER].integer = 0;
    entry[ENTRY_KEY].integer = key;
    for (int64_t c = 0; c < words; c++) entry[ENTRY_COUNT + c] = row[c];
}

/* `ends` counts the slots in use, up to and with each. */
static void write_hashed_entries(reduction_object *of, const int64_t *ends, buffer *to)
{
    const word *table = on_device(&of->table, READ);
    const int64_t *hashed = on_device(&of->keys, READ), slots = of->slots, count = to->count;
    const int64_t row = 1 + of->width, length = ENTRY_VALUES + of->width;
    SCOPED(buffer) keys = buffer_of(count, sizeof(uint64_t));
    SCOPED(buffer) payloads = buffer_of(count, sizeof(int64_t));
    int64_t *key = on_device(&keys, WRITE), *order = on_device(&payloads, WRITE);
    FOR_EACH(slot, slots)
        if (table[slot * row].integer > 0) {
            key[ends[slot] - 1] = hashed[slot] ^ INT64_MIN;
            order[ends[slot] - 1] = slot;
        }
    sort_by_key(&keys, &payloads, 64);
    key = on_device(&keys, READ);
    order = on_device(&payloads, READ);
    word *entries = on_device(to, WRITE);
    FOR_EACH(i, count)
        write_entry(entries + i * length, key[i] ^ INT64_MIN, table + order[i] * row, row);
}

buffer take_entries(reduction_object *of, int64_t *strays)
{
    merge_copies(of);
    const word *table = on_device(&of->table, READ);
    const int64_t row = 1 + of->width, length = ENTRY_VALUES + of->width, slots = of->slots,
                  first = of->least;
    *strays = 0;
    if (table) copy_to_host(strays, table + slots * row, sizeof *strays);
    SCOPED(buffer) totals = buffer_of(slots, sizeof(int64_t));
    int64_t *ends = on_device(&totals, WRITE);
    FOR_EACH(slot, slots) ends[slot] = table[slot * row].integer > 0;
    buffer made = buffer_of(running_totals(&totals), length * sizeof(word));
    if (of->is_hashed) {
        write_hashed_entries(of, ends, &made);
        return made;
    }
    word *entries = on_device(&made, WRITE);
    FOR_EACH(slot, slots)
        if (table[slot * row].integer > 0)
            write_entry(entries + (ends[slot] - 1) * length, first + slot, table + slot * row, row);
    return made;
}
