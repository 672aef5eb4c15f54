#include "sparse/column_map.h"

#include "core/kernel.h"
#include "core/scan.h"
#include "core/sort.h"
#include "ranks/delivery.h"

void column_map_free(column_map *of)
{
    buffer_free(&of->places);
    halo_free(&of->ghosts);
    *of = (column_map){0};
}

static bool is_own(const column_map *map, int64_t index) { return index >= 0 && index < map->own; }

static void build(column_map *map, sparse *matrix)
{
    const int32_t *indices = on_host(&matrix->indices, READ);
    const int64_t entries = matrix->indices.count, first = matrix->by_columns.own.first;
    int64_t distant = 0, count = 0;
    for (int64_t at = 0; at < entries && indices; at++) distant += !is_own(map, indices[at]);
    SCOPED(buffer) keys = buffer_of(distant, sizeof(int64_t));
    SCOPED(buffer) payloads = buffer_of(distant, sizeof(int64_t));
    int64_t *columns = on_host(&keys, WRITE), *positions = on_host(&payloads, WRITE);
    for (int64_t at = 0, i = 0; i < distant && !failed(); at++)
        if (!is_own(map, indices[at])) columns[i] = first + indices[at], positions[i++] = at;
    sort_by_key(&keys, &payloads, bit_length(matrix->columns));

    columns = on_host(&keys, UPDATE);
    positions = on_host(&payloads, READ);
    map->places = buffer_of(entries, sizeof(int32_t));
    int32_t *places = on_host(&map->places, WRITE);
    for (int64_t i = 0; i < distant && !failed(); i++) {
        if (!count || columns[i] != columns[count - 1]) columns[count++] = columns[i];
        if (columns[i] < first) map->before = count;
        places[positions[i]] = (int32_t)(count - 1 + (columns[i] < first ? 0 : map->own));
    }
    if (count + map->own > INT32_MAX) refuse_distant_column(matrix);
    for (int64_t at = 0; at < entries && !failed(); at++)
        if (is_own(map, indices[at])) places[at] = (int32_t)(map->before + indices[at]);
    halo_build(&map->ghosts, columns, count, &matrix->by_columns, 1);
}

sparse_view mapped_pattern(sparse *matrix, column_map *map)
{
    map->own = matrix->by_columns.own.count;
    if (!map->is_built && comm_size() > 1) build(map, matrix);
    map->is_built = true;
    return (sparse_view){on_device(&matrix->starts, READ),
                         on_device(comm_size() > 1 ? &map->places : &matrix->indices, READ), NULL,
                         matrix->by_rows.own.count, map->own + map->ghosts.ghost_count};
}

static void gather_rows(column_map *map, const void *own_rows, int64_t width, int64_t *rows)
{
    halo *ghosts = &map->ghosts;
    if (ghosts->width != width) halo_reserve(ghosts, width);
    if (!all_ok()) return;
    halo_begin_rows(ghosts, own_rows);
    const int64_t *near = own_rows, before = map->before * width, own = map->own * width;
    FOR_EACH(i, own) rows[before + i] = near[i];
    const int64_t *far = (const int64_t *)halo_end(ghosts), count = ghosts->ghost_count * width;
    FOR_EACH(i, count) rows[i < before ? i : i + own] = far[i];
    map->words_received += count;
}

const void *mapped_rows(column_map *map, const void *own_rows, int64_t width, buffer *room)
{
    if (comm_size() == 1) return own_rows;
    int64_t *rows = buffer_room(room, (map->own + map->ghosts.ghost_count) * width, sizeof *rows);
    gather_rows(map, own_rows, width, rows);
    return rows;
}

static void add_returns(exchange *plan, exchange_direction direction, const list *neighbours,
                        int64_t row_bytes)
{
    FOR_ITEMS(const halo_neighbour, one, neighbours)
        exchange_add(plan, direction, one->rank,
                     (range){one->elements.first * row_bytes, one->elements.count * row_bytes});
}

/* The neighbours' terms are added in the order of their ranks. */
void sum_at_owners(column_map *map, const double *mapped, int64_t width, double *own_rows)
{
    halo *ghosts = &map->ghosts;
    const int64_t before = map->before * width, own = map->own * width,
                  far = ghosts->ghost_count * width;
    SCOPED(buffer) outgoing = buffer_of(far, sizeof(double));
    SCOPED(buffer) incoming = buffer_of(ghosts->sent_elements.count * width, sizeof(double));
    SCOPED(exchange) plan = {TAG_HALO};
    double *packed = on_device(&outgoing, WRITE);
    FOR_EACH(i, far) packed[i] = mapped[i < before ? i : i + own];
    FOR_EACH(i, own) own_rows[i] = mapped[before + i];
    if (comm_size() == 1) return;
    add_returns(&plan, RECEIVE, &ghosts->sends, width * (int64_t)sizeof(double));
    add_returns(&plan, SEND, &ghosts->receives, width * (int64_t)sizeof(double));
    const void *sent = on_host(&outgoing, READ);
    void *received = on_host(&incoming, WRITE);
    if (!all_ok()) return;
    exchange_begin(&plan, sent, received);
    exchange_end(&plan);
    const double *terms = on_device(&incoming, READ);
    const int32_t *rows = on_device(&ghosts->sent_elements, READ);
    FOR_ITEMS(const halo_neighbour, one, &ghosts->sends) {
        const int64_t first = one->elements.first * width;
        const int64_t count = one->elements.count * width;
        FOR_EACH(i, count) own_rows[place_in_rows(rows, width, first + i)] += terms[first + i];
    }
}

typedef struct {
    int64_t rank, column;
    double value;
} sent_entry;

/* Collective. The entries of the ghosts' rows, in order. */
static buffer ghost_entries(const halo *ghosts, const int32_t *rows, sparse *matrix)
{
    const sparse_view own = sparse_on_host(matrix);
    SCOPED(list) sent = {0};
    FOR_ITEMS(const halo_neighbour, to, &ghosts->sends)
        for (int64_t i = to->elements.first;
             i < to->elements.first + to->elements.count && !failed(); i++)
            for (int64_t at = own.starts[rows[i]]; at < own.starts[rows[i] + 1]; at++)
                LIST_APPEND(&sent, sent_entry, to->rank,
                            matrix->by_columns.own.first + own.indices[at], own.values[at]);
    const partition ranks = even_partition(comm_size());
    int64_t count = 0;
    void *received = deliver_to_owners(sent.items, sent.count, sizeof(sent_entry), &ranks, &count);
    return buffer_adopt((void *)&received, count, sizeof(sent_entry));
}

sparse_view mapped_sparse_rows(column_map *map, sparse *matrix, sparse *room)
{
    const sparse_view own = sparse_on_device(matrix);
    if (comm_size() == 1) return own;
    const int64_t rows = map->own + map->ghosts.ghost_count, rows_before = map->before;
    SCOPED(buffer) own_lengths = buffer_of(own.rows, sizeof(int64_t));
    int64_t *lengths = on_device(&own_lengths, WRITE);
    FOR_EACH(row, own.rows) lengths[row] = own.starts[row + 1] - own.starts[row];
    room->starts = buffer_zeroed(rows + 1, sizeof(int64_t));
    int64_t *starts = on_device(&room->starts, UPDATE);
    gather_rows(map, lengths, 1, starts ? starts + 1 : NULL);
    const int64_t entries = running_totals(&room->starts);

    SCOPED(buffer) arrived =
        ghost_entries(&map->ghosts, on_host(&map->ghosts.sent_elements, READ), matrix);
    map->words_received += arrived.count;
    const sent_entry *far = on_device(&arrived, READ);
    int32_t *indices = buffer_room(&room->indices, entries, sizeof *indices);
    double *values = buffer_room(&room->values, entries, sizeof *values);
    const int64_t own_entries = matrix->indices.count, first = matrix->by_columns.own.first;
    FOR_EACH(at, entries) {
        const int64_t near = at - starts[rows_before], sent = near < 0 ? at : at - own_entries;
        const bool is_near = near >= 0 && near < own_entries;
        indices[at] = (int32_t)(is_near ? first + own.indices[near] : far[sent].column);
        values[at] = is_near ? own.values[near] : far[sent].value;
    }
    return (sparse_view){starts, indices, values, rows, matrix->columns};
}
