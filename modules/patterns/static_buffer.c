#include "patterns/static_buffer.h"

#include "core/kernel.h"
#include "core/scan.h"
#include "core/short_sort.h"
#include "core/sort.h"
#include "formula/number.h"
#include "patterns/inbox.h"

enum { DEEPEST_COLUMN = 255, GPU_GROUP = 32, NO_PART = -1, SLOTS_AHEAD = 256, COLUMNS_AHEAD = 16 };

typedef struct {
    uint32_t first_slot;
    int32_t depth, vertex;
    int32_t part; /* of a hub: its place among the partial sums */
} slot_column;

typedef struct {
    int32_t vertex, first_part, parts;
} split_hub;

static inline int64_t edges_into(const sparse_view *of, int64_t vertex)
{
    return of->starts[vertex + 1] - of->starts[vertex];
}

static inline int64_t columns_for(int64_t edges)
{
    return greatest(divide_up(edges, DEEPEST_COLUMN), 1);
}

/* Returns for each vertex the pair of the hubs before it and their columns. */
static buffer list_hubs(static_buffer *of, sparse_view in)
{
    buffer made = buffer_zeroed(in.rows + 1, sizeof(int64_t));
    int64_t *before = on_device(&made, UPDATE);
    FOR_EACH(vertex, in.rows) {
        const int64_t columns = columns_for(edges_into(&in, vertex));
        before[vertex + 1] = columns > 1 ? pair_of(1, columns) : 0;
    }
    const int64_t totals = running_totals(&made);
    split_hub *hubs = buffer_room(&of->hubs, index_of_pair(totals), sizeof *hubs);
    of->partial = buffer_of(source_of_pair(totals), sizeof(double));
    FOR_EACH(vertex, in.rows)
        if (before[vertex + 1] > before[vertex])
            hubs[index_of_pair(before[vertex])] =
                (split_hub){(int32_t)vertex, (int32_t)source_of_pair(before[vertex]),
                            (int32_t)source_of_pair(before[vertex + 1] - before[vertex])};
    return made;
}

/* Until they have their slots, `first_slot` is a column's first edge. */
static buffer columns_of(static_buffer *of, sparse_view in, bool by_depth)
{
    SCOPED(buffer) hub_totals = list_hubs(of, in);
    const int64_t *before = on_device(&hub_totals, READ),
                  count = in.rows + of->partial.count - of->hubs.count;
    SCOPED(buffer) keys = buffer_of(count, sizeof(int64_t));
    SCOPED(buffer) payloads = buffer_of(count, sizeof(int64_t));
    int64_t *room = on_device(&keys, WRITE), *owners = on_device(&payloads, WRITE);
    FOR_EACH(vertex, in.rows) {
        const int64_t edges = edges_into(&in, vertex),
                      first =
                          vertex + source_of_pair(before[vertex]) - index_of_pair(before[vertex]);
        for (int64_t k = 0; k < columns_for(edges); k++) {
            room[first + k] = greatest((k + 1) * DEEPEST_COLUMN - edges, 0);
            owners[first + k] = pair_of(k, vertex);
        }
    }
    if (by_depth) sort_by_key(&keys, &payloads, bit_length(DEEPEST_COLUMN));
    room = on_device(&keys, READ);
    owners = on_device(&payloads, READ);
    buffer made = buffer_of(count, sizeof(slot_column));
    slot_column *columns = on_device(&made, WRITE);
    FOR_EACH(i, count) {
        const int64_t vertex = source_of_pair(owners[i]), k = index_of_pair(owners[i]);
        const bool is_hub = edges_into(&in, vertex) > DEEPEST_COLUMN;
        columns[i] = (slot_column){
            (uint32_t)(in.starts[vertex] + k * DEEPEST_COLUMN), (int32_t)(DEEPEST_COLUMN - room[i]),
            (int32_t)vertex, is_hub ? (int32_t)(source_of_pair(before[vertex]) + k) : NO_PART};
    }
    return made;
}

/* By a sample of the edges. Returns each place's new number, or nothing if the counts are even. */
static buffer order_senders(static_buffer *of, sparse_view in, int64_t edges)
{
    enum { SAMPLE_STRIDE = 7, UNEVEN = 4, CLASS_BITS = 5 };
    const int64_t places = in.columns, samples = edges / SAMPLE_STRIDE;
    buffer made = buffer_zeroed(places, sizeof(int32_t));
    int32_t *counts = on_device(&made, UPDATE);
    int64_t meetings = 0;
    FOR_EACH_REDUCING(i, samples, reduction(+ : meetings))
        meetings += __atomic_fetch_add(&counts[in.indices[i * SAMPLE_STRIDE]], 1, __ATOMIC_RELAXED);
    /* Equal counts would give samples^2 / (2 places). */
    if (2 * (double)meetings * (double)places <= UNEVEN * (double)samples * (double)samples) {
        buffer_free(&made);
        return made;
    }
    SCOPED(buffer) keys = buffer_of(places, sizeof(int64_t));
    SCOPED(buffer) payloads = buffer_of(places, sizeof(int64_t));
    int64_t *classes = on_device(&keys, WRITE), *order = on_device(&payloads, WRITE);
    FOR_EACH(place, places) classes[place] = 31 - bit_length(counts[place]), order[place] = place;
    sort_by_key(&keys, &payloads, CLASS_BITS);
    order = on_device(&payloads, READ);
    int32_t *senders = buffer_room(&of->senders, places, sizeof *senders);
    FOR_EACH(k, places) senders[k] = (int32_t)order[k], counts[order[k]] = (int32_t)k;
    return made;
}

static_buffer static_buffer_of(sparse_view edges_in, int64_t edges, bool holds_edges)
{
    static_buffer made = {device_is_host() ? 1 : GPU_GROUP};
    made.columns = columns_of(&made, edges_in, true);
    slot_column *columns = on_device(&made.columns, UPDATE);
    const int64_t count = made.columns.count, group = made.stride, groups = divide_up(count, group);
    SCOPED(buffer) group_starts = buffer_zeroed(groups + 1, sizeof(int64_t));
    int64_t *starts = on_device(&group_starts, UPDATE);
    FOR_EACH(g, groups) starts[g + 1] = columns[g * group].depth * group;
    made.slots = buffer_zeroed(running_totals(&group_starts) + SLOTS_AHEAD, sizeof(int32_t));
    made.slot_count = made.slots.count;
    made.looks_ahead = (holds_edges ? edges : edges_in.columns) > CACHED_MESSAGES;
    int32_t *slots = on_device(&made.slots, UPDATE);
    SCOPED(buffer) renumbered = holds_edges ? (buffer){0} : order_senders(&made, edges_in, edges);
    const int32_t *senders = holds_edges ? NULL : edges_in.indices,
                  *numbers = renumbered.count ? on_device(&renumbered, READ) : NULL;
    FOR_EACH(i, count) {
        const int64_t first_edge = columns[i].first_slot, first = starts[i / group] + i % group;
        for (int64_t k = 0; k < columns[i].depth; k++)
            slots[first + k * group] = numbers   ? numbers[senders[first_edge + k]]
                                       : senders ? senders[first_edge + k]
                                                 : (int32_t)(first_edge + k);
        columns[i].first_slot = (uint32_t)first;
    }
    return made;
}

static_buffer static_buffer_in_place(sparse_view edges_in, int64_t edges)
{
    static_buffer made = {1, edges_in.columns > CACHED_MESSAGES, .borrowed = edges_in.indices,
                          .slot_count = edges};
    made.columns = columns_of(&made, edges_in, false);
    return made;
}

void static_buffer_free(static_buffer *of)
{
    FREE_BUFFERS(&of->columns, &of->slots, &of->hubs, &of->partial, &of->senders, &of->copies);
}

static const void *as_the_slots_read(static_buffer *of, const void *messages)
{
    const int64_t count = of->senders.count;
    if (!count) return messages;
    const int32_t *senders = on_device(&of->senders, READ);
    const word *given = messages;
    word *copies = buffer_room(&of->copies, count, sizeof *copies);
    FOR_EACH(k, count) copies[k].integer = given[senders[k]].integer;
    return copies;
}

/* The deepest columns come first, so cores take tiles of them in turn. */
static int64_t tiles_for(int64_t columns)
{
    return least(divide_up(columns, TILE_LANES), device_is_host() ? device_width() : INT64_MAX);
}

typedef struct {
    const int32_t *slots;
    const double *messages;
    double *sums, *partial;
    int64_t stride, looks_ahead;
} summing;

TILE_FUNCTION double message_at(const summing *s, const int32_t *slot)
{
    if (s->looks_ahead) PREFETCH(s->messages + slot[SLOTS_AHEAD]);
    return s->messages[*slot];
}

TILE_FUNCTION void sum_columns(const slot_column *columns, int64_t count, const summing *s)
{
    FOR_COLLIDING_LANES(lane, count) {
        const slot_column column = columns[lane];
        const int32_t *slot = s->slots + column.first_slot;
        const int64_t stride = OFFLOAD_BUILD ? s->stride : 1;
        double sums[4] = {0};
        int64_t k = 0;
        for (; k + 4 <= column.depth; k += 4)
#pragma unroll
            for (int j = 0; j < 4; j++) sums[j] += message_at(s, slot + (k + j) * stride);
        for (; k < column.depth; k++) sums[0] += message_at(s, slot + k * stride);
        *(column.part == NO_PART ? s->sums + column.vertex : s->partial + column.part) =
            (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
}

void pull_sums(static_buffer *of, const double *messages, double *sums)
{
    const slot_column *columns = on_device(&of->columns, READ);
    const int64_t count = of->columns.count, tiles = tiles_for(count), hub_count = of->hubs.count;
    const summing s = {on_device(&of->slots, READ),
                       as_the_slots_read(of, messages),
                       sums,
                       on_device(&of->partial, WRITE),
                       of->stride,
                       of->looks_ahead};
    FOR_TILES(tile, tiles)
        for (int64_t first = tile * TILE_LANES; first < count; first += tiles * TILE_LANES)
            sum_columns(columns + first, least(count - first, TILE_LANES), &s);
    const split_hub *hubs = on_device(&of->hubs, READ);
    FOR_EACH(i, hub_count) {
        double sum = 0;
        for (int64_t k = 0; k < hubs[i].parts; k++) sum += s.partial[hubs[i].first_part + k];
        sums[hubs[i].vertex] = sum;
    }
}

typedef struct {
    const int32_t *slots;
    const int64_t *sent;
    int64_t *priorities;
    int64_t stride, best;
    int64_t looks_until; /* the first slot that has none so far ahead */
} least_search;

TILE_FUNCTION int64_t priority_at(const least_search *s, const int32_t *slot)
{
    if (slot - s->slots < s->looks_until) PREFETCH(s->sent + slot[SLOTS_AHEAD]);
    return s->sent[*slot];
}

/* A search that ends early skips the rest of its slots, which a core cannot foresee. One that will
 * not begin needs none. */
TILE_FUNCTION void fetch_ahead(const slot_column *column, int64_t left, const least_search *s)
{
    if (left <= 2L * COLUMNS_AHEAD) return;
    PREFETCH(s->priorities + column[2L * COLUMNS_AHEAD].vertex);
    const slot_column *later = column + COLUMNS_AHEAD;
    const bool begins = __atomic_load_n(&s->priorities[later->vertex], __ATOMIC_RELAXED) > s->best;
    PREFETCH(s->slots + (begins ? later->first_slot : 0));
}

TILE_FUNCTION void search_columns(const slot_column *columns, int64_t left, const least_search *s)
{
    FOR_COLLIDING_LANES(lane, least(left, TILE_LANES)) {
        const slot_column column = columns[lane];
        if (!column.depth) continue;
        if (LOCKSTEP_LANES == 1) fetch_ahead(columns + lane, left - lane, s);
        const int32_t *slot = s->slots + column.first_slot;
        const int64_t stride = OFFLOAD_BUILD ? s->stride : 1, best = s->best;
        int64_t found = __atomic_load_n(&s->priorities[column.vertex], __ATOMIC_RELAXED);
        if (found <= best) continue;
        for (int64_t k = 0; k < column.depth && found > best; k += 4)
#pragma unroll
            for (int j = 0; j < 4; j++)
                found =
                    least(found, priority_at(s, slot + least(k + j, column.depth - 1) * stride));
        if (column.part == NO_PART)
            __atomic_store_n(&s->priorities[column.vertex], found, __ATOMIC_RELAXED);
        else
            keep_least(&s->priorities[column.vertex], found);
    }
}

void pull_least(static_buffer *of, const int64_t *sent, int64_t best, int64_t *priorities)
{
    const slot_column *columns = on_device(&of->columns, READ);
    const int64_t count = of->columns.count, tiles = tiles_for(count);
    const least_search s = {is_laid_out(of) ? on_device(&of->slots, READ) : of->borrowed,
                            as_the_slots_read(of, sent),
                            priorities,
                            of->stride,
                            best,
                            of->looks_ahead ? of->slot_count - SLOTS_AHEAD : 0};
    FOR_TILES(tile, tiles)
        for (int64_t first = tile * TILE_LANES; first < count; first += tiles * TILE_LANES)
            search_columns(columns + first, count - first, &s);
}
