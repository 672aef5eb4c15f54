#include "krylov/renumbering.h"

#include "core/kernel.h"
#include "core/short_sort.h"
#include "ordering/locality.h"
#include "sparse/conversions.h"

/* With no table of nodes, each row picks itself. */
static void plan_move(row_move *made, const partition *to, const partition *from,
                      const int32_t *nodes, int64_t node_rows)
{
    made->picks = (sparse){to->total,
                           from->total,
                           .by_rows = partition_copy(to),
                           .by_columns = partition_copy(from),
                           .starts = buffer_of(to->own.count + 1, sizeof(int64_t)),
                           .indices = buffer_of(to->own.count, sizeof(int32_t))};
    int64_t *starts = on_host(&made->picks.starts, WRITE);
    int32_t *indices = on_host(&made->picks.indices, WRITE);
    if (!all_ok()) return;
    for (int64_t i = 0, row = to->own.first; i < to->own.count; i++, row++)
        indices[i] =
            (int32_t)((nodes ? nodes[row / node_rows] * node_rows + row % node_rows : row) -
                      from->own.first);
    for (int64_t i = 0; i <= to->own.count; i++) starts[i] = i;
    mapped_pattern(&made->picks, &made->map);
}

buffer move_rows(row_move *by, const double *rows, int64_t width)
{
    SCOPED(buffer) room = {0};
    const sparse_view picks = mapped_pattern(&by->picks, &by->map);
    return gather_rows_at(picks.indices, picks.rows, mapped_rows(&by->map, rows, width, &room),
                          width);
}

/* `position` has each node's new number, or is NULL. */
static sparse move_matrix(row_move *by, sparse *given, const int32_t *position, int64_t node_rows)
{
    SCOPED(sparse) gathered = {0};
    const sparse_view picks = mapped_pattern(&by->picks, &by->map),
                      a = mapped_sparse_rows(&by->map, given, &gathered);
    sparse made = {given->rows, given->columns, .by_rows = partition_copy(&by->picks.by_rows),
                   .by_columns = partition_copy(&by->picks.by_rows),
                   .starts = buffer_zeroed(picks.rows + 1, sizeof(int64_t))};
    int64_t *starts = on_device(&made.starts, UPDATE);
    FOR_EACH(row, picks.rows)
        starts[row + 1] = a.starts[picks.indices[row] + 1] - a.starts[picks.indices[row]];
    make_room_for_entries(&made);
    int32_t *indices = on_device(&made.indices, WRITE);
    const int64_t first = made.by_rows.own.first;

    /* A row is sorted where its values will lie. */
    typedef union {
        int64_t pair;
        double value;
    } slot;
    slot *slots = on_device(&made.values, WRITE);
    FOR_EACH(row, picks.rows) {
        const int64_t from = a.starts[picks.indices[row]], length = starts[row + 1] - starts[row];
        slot *own = slots + starts[row];
        for (int64_t k = 0; k < length; k++) {
            const uint32_t column = a.indices[from + k], side = (uint32_t)node_rows;
            own[k].pair = pair_of(
                (position ? position[column / side] * side + column % side : column) - first, k);
        }
        sort_pairs(&own->pair, length);
        for (int64_t k = 0; k < length; k++) {
            indices[starts[row] + k] = index_of_pair(own[k].pair);
            own[k].value = a.values[from + source_of_pair(own[k].pair)];
        }
    }
    return made;
}

/* Collective. Each new node's old number; the shares then follow the graph's parts. */
static int32_t *better_order(sparse *given, int64_t node_rows, int64_t *own_nodes)
{
    SCOPED(graph) whole = {0};
    SCOPED_MEMORY int64_t *counts = allocate(comm_size(), sizeof *counts);
    int32_t *order = allocate(given->rows / node_rows, sizeof *order);
    if (graph_gather(&whole, given)) order_for_locality(&whole, (int32_t)node_rows, order, counts);
    if (!failed()) *own_nodes = counts[comm_rank()];
    return order;
}

bool renumbering_build(renumbering *made, sparse *given, reorder_choice choice, int64_t node_rows)
{
    const bool graph_fits =
        given->rows <= MOST_VERTICES && comm_sum(given->indices.count) <= MOST_EDGES;
    made->is_reordered = choice == REORDER_ALWAYS ||
                         (choice == REORDER_AUTO && graph_fits && is_poorly_numbered(given));
    made->is_active =
        made->is_reordered || (node_rows > 1 && comm_max(given->by_rows.own.count % node_rows));
    if (made->is_active && given->rows > (made->is_reordered ? MOST_VERTICES : INT32_MAX))
        fail(BAD_INPUT, "the matrix has too many rows to be renumbered; use reorder: false, and "
                        "ranks that divide its nodes evenly");
    if (!all_ok() || !made->is_active) return !failed();

    const int64_t nodes = given->rows / node_rows;
    int64_t own_nodes = own_share(nodes).count;
    SCOPED_MEMORY int32_t *order =
        made->is_reordered ? better_order(given, node_rows, &own_nodes) : NULL;
    SCOPED(buffer) positions = buffer_of(order ? nodes : 0, sizeof(int32_t));
    int32_t *position = order ? on_host(&positions, WRITE) : NULL;
    SCOPED(partition) shares = partition_of_counts(own_nodes * node_rows);
    if (failed()) return false;
    for (int32_t i = 0; order && i < nodes; i++) position[order[i]] = i;
    plan_move(&made->there, &shares, &given->by_rows, order, node_rows);
    plan_move(&made->back, &given->by_rows, &shares, position, node_rows);
    if (all_ok())
        made->matrix =
            move_matrix(&made->there, given, order ? on_device(&positions, READ) : NULL, node_rows);
    return all_ok();
}

void renumbering_free(renumbering *of)
{
    sparse_free(&of->there.picks);
    sparse_free(&of->back.picks);
    column_map_free(&of->there.map);
    column_map_free(&of->back.map);
    sparse_free(&of->matrix);
    *of = (renumbering){0};
}

/* Its share of the new matrix and of the moves, and the whole graph, with METIS's copies of that.
 */
double renumbering_bytes(const sparse *matrix, int ranks)
{
    enum { MOVES = 32, GRAPH = 4, PARTITIONED_GRAPH = 22 };
    return sparse_share_bytes(matrix, ranks) + MOVES * (double)matrix->rows / ranks +
           matrix->planned_entries * (ranks > 2 ? PARTITIONED_GRAPH : GRAPH);
}
