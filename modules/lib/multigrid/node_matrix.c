#include "multigrid/node_matrix.h"

#include "core/kernel.h"
#include "core/scan.h"

node_matrix node_matrix_of(const partition *by_rows, const partition *by_columns, int64_t height,
                           int64_t width, int64_t fetched_rows)
{
    return (node_matrix){height, width, partition_copy(by_rows), partition_copy(by_columns),
                         .starts =
                             buffer_zeroed(by_rows->own.count + fetched_rows + 1, sizeof(int64_t))};
}

void node_matrix_free(node_matrix *of)
{
    if (!of->borrows_pattern) FREE_BUFFERS(&of->starts, &of->indices);
    buffer_free(&of->values);
    partition_free(&of->by_rows);
    partition_free(&of->by_columns);
    halo_free(&of->ghosts);
    *of = (node_matrix){0};
}

static void *borrowed(buffer *data) { return data->size ? on_device(data, UPDATE) : NULL; }

node_view nodes_on_device(node_matrix *of)
{
    return (node_view){borrowed(&of->starts),
                       borrowed(&of->indices),
                       borrowed(&of->values),
                       of->by_rows.own.count,
                       of->height,
                       of->width};
}

void make_room_for_blocks(node_matrix *of, halo *readers)
{
    const node_view m = nodes_on_device(of);
    if (readers && all_ok())
        halo_fill(readers, m.starts + 1, m.starts + 1 + m.rows, sizeof *m.starts);
    const int64_t blocks = of->blocks = running_totals(&of->starts);
    if (of->starts.count > m.rows + 1 && !failed())
        copy_to_host(&of->blocks, m.starts + m.rows, sizeof of->blocks);
    of->indices = buffer_of(blocks + SPARE_ENTRIES, sizeof(int32_t));
    of->values = buffer_of(blocks * m.height * m.width + SPARE_ENTRIES, sizeof(double));
}

/* Each neighbour's rows are one stretch of blocks. */
static void add_stretches(exchange *plan, exchange_direction direction, const list *neighbours,
                          const int64_t *starts, int64_t block_bytes)
{
    FOR_ITEMS(const halo_neighbour, one, neighbours) {
        const int64_t first = starts[one->elements.first],
                      end = starts[one->elements.first + one->elements.count];
        exchange_add(plan, direction, one->rank,
                     (range){(first - starts[0]) * block_bytes, (end - first) * block_bytes});
    }
}

typedef struct {
    buffer starts, indices, values;
} packed_rows;

static void packed_rows_free(packed_rows *of)
{
    FREE_BUFFERS(&of->starts, &of->indices, &of->values);
}

static packed_rows pack_rows(node_view m, buffer *row_list)
{
    const int64_t count = row_list->count, size = m.height * m.width;
    const int32_t *rows = on_device(row_list, READ);
    packed_rows made = {buffer_zeroed(count + 1, sizeof(int64_t))};
    int64_t *starts = on_device(&made.starts, UPDATE);
    FOR_EACH(i, count) starts[i + 1] = m.starts[rows[i] + 1] - m.starts[rows[i]];
    const int64_t blocks = running_totals(&made.starts);
    int32_t *indices = buffer_room(&made.indices, blocks, sizeof *indices);
    double *values = buffer_room(&made.values, blocks * size, sizeof *values);
    FOR_EACH(i, count) {
        const int64_t from = m.starts[rows[i]], to = starts[i], length = starts[i + 1] - to;
        for (int64_t k = 0; k < length; k++) indices[to + k] = m.indices[from + k];
        for (int64_t k = 0; k < length * size; k++)
            values[to * size + k] = m.values[from * size + k];
    }
    return made;
}

void fetch_ghost_rows(node_matrix *of, halo *readers)
{
    if (comm_size() == 1 || !all_ok()) return;
    const node_view m = nodes_on_device(of);
    const int64_t fetched = of->indices.count - SPARE_ENTRIES - of->blocks;
    SCOPED(packed_rows) sent = pack_rows(m, &readers->sent_elements);
    SCOPED_MEMORY int64_t *ghost_starts = allocate(readers->ghost_count + 1, sizeof *ghost_starts);
    const int64_t *sent_starts = on_host(&sent.starts, READ);
    if (!failed())
        copy_to_host(ghost_starts, m.starts + m.rows,
                     (readers->ghost_count + 1) * sizeof *ghost_starts);

    const struct {
        buffer *sent;
        void *own;
        int64_t block_bytes;
    } parts[] = {{&sent.indices, m.indices, sizeof *m.indices},
                 {&sent.values, m.values, m.height * m.width * (int64_t)sizeof *m.values}};
    FOR_ALL(part, parts, COUNT_OF(parts)) {
        SCOPED(exchange) plan = {TAG_DELIVERY};
        SCOPED_MEMORY char *arrived = allocate(fetched, part->block_bytes);
        const void *outgoing = on_host(part->sent, READ);
        if (!failed()) {
            add_stretches(&plan, RECEIVE, &readers->receives, ghost_starts, part->block_bytes);
            add_stretches(&plan, SEND, &readers->sends, sent_starts, part->block_bytes);
        }
        if (!all_ok()) return;
        exchange_begin(&plan, outgoing, arrived);
        exchange_end(&plan);
        copy_to_device((char *)part->own + of->blocks * part->block_bytes, arrived,
                       fetched * part->block_bytes);
    }
}

/* Returns the ghosts' global columns. */
static list renumber_columns(node_matrix *of)
{
    const range own = of->by_columns.own;
    const int64_t shift = own.first - of->origin;
    int32_t *indices = on_host(&of->indices, UPDATE);
    SCOPED(list) places = {0};
    SCOPED(list) columns = {0};
    for (int64_t at = 0; indices && at < of->blocks; at++) {
        const int64_t column = indices[at] - shift;
        if (column < 0 || column >= own.count) {
            LIST_APPEND(&places, int64_t, at);
            LIST_APPEND(&columns, int32_t, indices[at]);
        }
        indices[at] = (int32_t)column;
    }
    const list ghosts =
        number_ghosts(columns.items, columns.count, of->origin, of->by_columns.total);
    for (int64_t k = 0; k < places.count && !failed(); k++)
        indices[((int64_t *)places.items)[k]] =
            (int32_t)(own.count + ((int32_t *)columns.items)[k]);
    return ghosts;
}

bool localize_columns(node_matrix *of, int64_t most_words)
{
    if (comm_size() == 1) return !failed();
    SCOPED(list) ghosts = renumber_columns(of);
    return all_ok() &&
           halo_build(&of->ghosts, ghosts.items, ghosts.count, &of->by_columns, most_words);
}

void fill_ghosts(node_matrix *of, void *array, int64_t element_bytes)
{
    halo_fill(&of->ghosts, array,
              array ? (char *)array + of->by_columns.own.count * element_bytes : NULL,
              element_bytes);
}
