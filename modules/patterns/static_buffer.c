#include "patterns/static_buffer.h"

#include "core/kernel.h"
#include "core/scan.h"
#include "core/sort.h"

enum { DEEPEST_COLUMN = 255, GPU_GROUP = 32 };

typedef struct {
    int64_t first_slot, place; /* the latter among the partial results */
    int32_t depth, vertex;
} slot_column;

static inline int64_t edges_into(const sparse_view *of, int64_t vertex)
{
    return of->starts[vertex + 1] - of->starts[vertex];
}

/* Until they have their slots, `first_slot` is a column's first edge. */
static buffer sorted_columns(static_buffer *of, sparse_view in)
{
    of->first_columns = buffer_zeroed(in.rows + 1, sizeof(int64_t));
    int64_t *firsts = on_device(&of->first_columns, UPDATE);
    FOR_EACH(vertex, in.rows)
        firsts[vertex + 1] = divide_up(edges_into(&in, vertex), DEEPEST_COLUMN);
    const int64_t count = running_totals(&of->first_columns);
    SCOPED(buffer) keys = buffer_of(count, sizeof(int64_t));
    SCOPED(buffer) payloads = buffer_of(count, sizeof(int64_t));
    int64_t *room = on_device(&keys, WRITE), *owners = on_device(&payloads, WRITE);
    FOR_EACH(vertex, in.rows)
        for (int64_t k = 0; k < firsts[vertex + 1] - firsts[vertex]; k++) {
            room[firsts[vertex] + k] =
                greatest((k + 1) * DEEPEST_COLUMN - edges_into(&in, vertex), 0);
            owners[firsts[vertex] + k] = k << 32 | vertex;
        }
    sort_by_key(&keys, &payloads, bit_length(DEEPEST_COLUMN));
    room = on_device(&keys, READ);
    owners = on_device(&payloads, READ);
    buffer made = buffer_of(count, sizeof(slot_column));
    slot_column *columns = on_device(&made, WRITE);
    FOR_EACH(i, count) {
        const int64_t vertex = (uint32_t)owners[i], k = owners[i] >> 32;
        columns[i] = (slot_column){in.starts[vertex] + k * DEEPEST_COLUMN, firsts[vertex] + k,
                                   (int32_t)(DEEPEST_COLUMN - room[i]), (int32_t)vertex};
    }
    return made;
}

static_buffer static_buffer_of(sparse_view edges_in, bool holds_edges)
{
    static_buffer made = {device_is_host() ? 1 : GPU_GROUP};
    made.columns = sorted_columns(&made, edges_in);
    slot_column *columns = on_device(&made.columns, UPDATE);
    const int64_t count = made.columns.count, group = made.stride, groups = divide_up(count, group);
    SCOPED(buffer) group_starts = buffer_zeroed(groups + 1, sizeof(int64_t));
    int64_t *starts = on_device(&group_starts, UPDATE);
    FOR_EACH(g, groups) starts[g + 1] = columns[g * group].depth * group;
    int32_t *slots = buffer_room(&made.slots, running_totals(&group_starts), sizeof *slots);
    const int32_t *senders = holds_edges ? NULL : edges_in.indices;
    FOR_EACH(i, count) {
        const int64_t first_edge = columns[i].first_slot, first = starts[i / group] + i % group;
        for (int64_t k = 0; k < columns[i].depth; k++)
            slots[first + k * group] =
                senders ? senders[first_edge + k] : (int32_t)(first_edge + k);
        columns[i].first_slot = first;
    }
    made.partial = buffer_of(count, sizeof(double));
    return made;
}

void static_buffer_free(static_buffer *of)
{
    FREE_BUFFERS(&of->first_columns, &of->columns, &of->slots, &of->partial);
}

/* The deepest columns come first, so cores take tiles of them in turn. */
static int64_t tiles_for(int64_t columns)
{
    return least(divide_up(columns, TILE_LANES), device_is_host() ? device_width() : INT64_MAX);
}

TILE_FUNCTION void sum_columns(const slot_column *columns, int64_t count, const int32_t *slots,
                               int64_t stride, const double *messages, double *partial)
{
    FOR_COLLIDING_LANES(lane, count) {
        const slot_column column = columns[lane];
        const int32_t *slot = slots + column.first_slot;
        double sums[4] = {0};
        int64_t k = 0;
        for (; k + 4 <= column.depth; k += 4)
#pragma unroll
            for (int j = 0; j < 4; j++) sums[j] += messages[slot[(k + j) * stride]];
        for (; k < column.depth; k++) sums[0] += messages[slot[k * stride]];
        partial[column.place] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
}

void pull_sums(static_buffer *of, const double *messages, double *sums)
{
    const slot_column *columns = on_device(&of->columns, READ);
    const int32_t *slots = on_device(&of->slots, READ);
    const int64_t *firsts = on_device(&of->first_columns, READ);
    const int64_t count = of->columns.count, stride = of->stride, tiles = tiles_for(count);
    double *partial = on_device(&of->partial, WRITE);
    FOR_TILES(tile, tiles)
        for (int64_t first = tile * TILE_LANES; first < count; first += tiles * TILE_LANES)
            sum_columns(columns + first, least(count - first, TILE_LANES), slots, stride, messages,
                        partial);
    const int64_t vertices = of->first_columns.count - 1;
    FOR_EACH(vertex, vertices) {
        double sum = 0;
        for (int64_t k = firsts[vertex]; k < firsts[vertex + 1]; k++) sum += partial[k];
        sums[vertex] = sum;
    }
}

typedef struct {
    const int32_t *slots;
    const int64_t *ranks;
    const double *values;
    int64_t *partial;
    int64_t stride, best;
    double sign;
} least_search;

TILE_FUNCTION void search_columns(const slot_column *columns, int64_t count, const least_search *s)
{
    FOR_COLLIDING_LANES(lane, count) {
        const slot_column column = columns[lane];
        const int32_t *slot = s->slots + column.first_slot;
        const bool is_settled =
            s->values && rank_of_message(s->values[column.vertex], s->sign) <= s->best;
        int64_t found = NO_MESSAGE;
        for (int64_t k = 0; k < (is_settled ? 0 : column.depth) && found > s->best; k++)
            found = least(found, s->ranks[slot[k * s->stride]]);
        s->partial[column.place] = found;
    }
}

void pull_least(static_buffer *of, const int64_t *ranks, int64_t best, const double *values,
                double sign, double *messages)
{
    const slot_column *columns = on_device(&of->columns, READ);
    const int64_t *firsts = on_device(&of->first_columns, READ), count = of->columns.count,
                  tiles = tiles_for(count);
    const least_search s = {on_device(&of->slots, READ),
                            ranks,
                            values,
                            on_device(&of->partial, WRITE),
                            of->stride,
                            best,
                            sign};
    FOR_TILES(tile, tiles)
        for (int64_t first = tile * TILE_LANES; first < count; first += tiles * TILE_LANES)
            search_columns(columns + first, least(count - first, TILE_LANES), &s);
    const int64_t vertices = of->first_columns.count - 1;
    FOR_EACH(vertex, vertices) {
        int64_t found = NO_MESSAGE;
        for (int64_t k = firsts[vertex]; k < firsts[vertex + 1]; k++)
            found = least(found, s.partial[k]);
        messages[vertex] = message_of_rank(found, sign);
    }
}
