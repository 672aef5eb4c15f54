#include "multigrid/finest.h"

#include <math.h>

/* Walks the nodes that a node's rows reach, and returns how many. With `indices`, it also writes
 * them and their blocks. Other ranks' columns may be negative. */
static inline __attribute__((always_inline)) int64_t merge_node(const sparse_view *a, int64_t node,
                                                                int32_t side, int32_t *indices,
                                                                double *values)
{
    int64_t at[MOST_NODE_ROWS], end[MOST_NODE_ROWS], count = 0;
#pragma unroll
    for (int i = 0; i < MOST_NODE_ROWS; i++) {
        at[i] = i < side ? a->starts[node * side + i] : 0;
        end[i] = i < side ? a->starts[node * side + i + 1] : 0;
    }
    for (;; count++) {
        int32_t column = INT32_MAX;
#pragma unroll
        for (int i = 0; i < MOST_NODE_ROWS; i++)
            if (at[i] < end[i]) column = (int32_t)least(column, a->indices[at[i]]);
        if (column == INT32_MAX) return count;
        const int32_t other = column / side - (column % side < 0), first = other * side;
        if (indices) indices[count] = other;
#pragma unroll
        for (int i = 0; i < MOST_NODE_ROWS; i++) {
            for (int32_t j = 0; i < side && j < side; j++) {
                const bool is_here = at[i] < end[i] && a->indices[at[i]] == first + j;
                if (indices) values[(count * side + i) * side + j] = is_here ? a->values[at[i]] : 0;
                at[i] += is_here;
            }
        }
    }
}

static void group_into_nodes(sparse_view source, node_matrix *made)
{
    const int64_t side = made->height, nodes = made->by_rows.own.count;
    made->starts = buffer_zeroed(nodes + 1, sizeof(int64_t));
    int64_t *lengths = on_device(&made->starts, UPDATE);
    FOR_EACH(node, nodes) lengths[node + 1] = merge_node(&source, node, (int32_t)side, NULL, NULL);
    make_room_for_blocks(made, NULL);
    const node_view m = nodes_on_device(made);
    FOR_EACH(node, nodes)
        merge_node(&source, node, (int32_t)side, m.indices + m.starts[node],
                   m.values + m.starts[node] * side * side);
}

/* On one rank, localizing changes no index. */
static void take_pattern(sparse *source, node_matrix *made)
{
    made->borrows_pattern = comm_size() == 1;
    made->starts = made->borrows_pattern ? source->starts : buffer_copy(&source->starts);
    made->indices = made->borrows_pattern ? source->indices : buffer_copy(&source->indices);
    made->blocks = source->indices.count;
    made->values = buffer_of(made->blocks, sizeof(double));
}

static void scale_blocks(node_view m, const double *given, const double *of_rows,
                         const double *of_columns)
{
    const int64_t side = m.height;
    if (side == 1) {
        FOR_EACH(row, m.rows)
            for (int64_t at = m.starts[row]; at < m.starts[row + 1]; at++)
                m.values[at] =
                    m.indices[at] == row ? 1 : of_rows[row] * given[at] * of_columns[m.indices[at]];
        return;
    }
    FOR_EACH(node, m.rows) {
        for (int64_t at = m.starts[node]; at < m.starts[node + 1]; at++) {
            for (int64_t i = 0; i < side; i++) {
                double *entries = m.values + (at * side + i) * side;
#pragma nounroll
                for (int64_t j = 0; j < side; j++)
                    entries[j] = of_rows[node * side + i] * entries[j] *
                                 of_columns[m.indices[at] * side + j];
                if (m.indices[at] == node) entries[i] = 1;
            }
        }
    }
}

node_matrix finest_matrix(scaled_matrix *a, int64_t node_rows, int64_t most_words)
{
    const sparse_view source = sparse_on_device(a->source);
    SCOPED(partition) nodes = partition_of_counts(a->rows / node_rows);
    node_matrix made = {node_rows, node_rows, partition_copy(&nodes), partition_copy(&nodes),
                        .origin = nodes.own.first};
    if (node_rows == 1)
        take_pattern(a->source, &made);
    else
        group_into_nodes(source, &made);
    if (!localize_columns(&made, most_words)) return made;

    const double *scale = on_device(&a->scale, READ);
    SCOPED(buffer) with_ghosts = {0};
    if (comm_size() > 1) {
        double *local = buffer_room(&with_ghosts, local_columns(&made) * node_rows, sizeof *local);
        FOR_EACH(row, source.rows) local[row] = scale[row];
        fill_ghosts(&made, local, node_rows * (int64_t)sizeof *local);
        scale = local;
    }
    scale_blocks(nodes_on_device(&made), source.values, a->tiled.options.row_scale, scale);
    return made;
}

buffer finest_near_null(scaled_matrix *a, const node_matrix *nodes, const double *given,
                        int64_t count)
{
    const int64_t rows = a->rows;
    const double *scale = on_device(&a->scale, READ), root = sqrt(a->greatest_diagonal);
    buffer made = buffer_of(local_columns(nodes) * nodes->height * count, sizeof(double));
    double *vectors = on_device(&made, WRITE);
    FOR_EACH(row, rows) {
        const double weight = scale[row] > 0 ? 1 / (scale[row] * root) : 0;
        const int64_t own = count > 1 ? row % count : 0;
#pragma nounroll
        for (int64_t j = 0; j < count; j++)
            vectors[row * count + j] = weight * (given ? given[row * count + j] : j == own);
    }
    return made;
}
