/* Within a block, finding the levels is sequential, and the work of one lane. */
#include "precondition/factor_levels.h"

#include "core/random.h"
#include "core/scan.h"

/* Counts the earlier nodes that a wide node's rows reach. Given a place, it lists them in rising
 * order, and then the node itself. */
static inline int64_t merge_rows(const sparse_view *a, int64_t node, int32_t *neighbours)
{
    int64_t at[WIDE_NODE], count = 0;
    const int64_t first = node * WIDE_NODE;
#pragma unroll
    for (int i = 0; i < WIDE_NODE; i++) at[i] = a->starts[least(first + i, a->rows - 1)];
    /* Every row has its diagonal, which stops it. */
    for (int64_t from = 0;; count++) {
        int64_t column = first;
#pragma unroll
        for (int i = 0; i < WIDE_NODE; i++) {
            while (a->indices[at[i]] < from) at[i]++;
            column = least(column, a->indices[at[i]]);
        }
        if (neighbours) neighbours[count] = (int32_t)(column / WIDE_NODE);
        if (column == first) return count;
        from = round_up(column + 1, WIDE_NODE);
    }
}

/* An element of a wide entry needs no index and shares its instructions, and the fill that it
 * brings makes the factor stronger. */
static bool wide_nodes_pay(sparse *source)
{
    enum { SAMPLED_NODES = 64 };
    static const double MOST_GROWTH = 2.25;
    const sparse_view a = sparse_pattern_on_host(source);
    const int64_t nodes = failed() ? 0 : a.rows / WIDE_NODE, samples = least(nodes, SAMPLED_NODES);
    int64_t wide = 0, given = 0;
    for (int64_t k = 0; k < samples; k++) {
        const int64_t node = sample_of(k, samples, nodes);
        wide += (2 * merge_rows(&a, node, NULL) + 1) * WIDE_ENTRY;
        given += WIDE_NODE;
        for (int64_t row = node * WIDE_NODE; row < (node + 1) * WIDE_NODE; row++)
            for (int64_t at = a.starts[row]; a.indices[at] < row; at++)
                given += a.indices[at] < 0 ? 0 : 2;
    }
    return (double)wide < MOST_GROWTH * (double)given;
}

/* A core wants the window in its first cache, but the levels' rows must be enough to overlap. In a
 * grid they are as many as the window has lines, and a line reaches to a row's second neighbour
 * before it. */
static int64_t cached_rows(sparse *source)
{
    enum { FEWEST_ROWS = 2048, MOST_ROWS = 4096, LINES = 16, SAMPLED_ROWS = 15 };
    const sparse_view a = sparse_pattern_on_host(source);
    int64_t long_lines = 0;
    for (int64_t k = 0; k < SAMPLED_ROWS && a.rows > MOST_ROWS && !failed(); k++) {
        const int64_t row = sample_of(k, SAMPLED_ROWS, a.rows),
                      second =
                          first_not_below(a.indices, a.starts[row], a.starts[row + 1], row) - 2;
        long_lines += second < a.starts[row] || (row - a.indices[second]) * LINES > FEWEST_ROWS;
    }
    return 2 * long_lines > SAMPLED_ROWS ? MOST_ROWS : FEWEST_ROWS;
}

static factor_shape choose_shape(sparse *source, int64_t block_rows, bool may_be_wide)
{
    enum { GPU_WINDOW = 1 << 16 };
    const bool is_wide =
        may_be_wide && (!block_rows || block_rows >= WIDE_NODE) && wide_nodes_pay(source);
    const int64_t rows = source->by_rows.own.count, node_rows = is_wide ? WIDE_NODE : 1;
    factor_shape made = {node_rows, divide_up(rows, node_rows)};
    made.blocks = block_rows ? divide_up(made.nodes, block_rows / node_rows)
                             : least(divide_up(rows, TILE_LANES), device_width());
    /* A GPU wants the widest levels. */
    made.window = device_is_host() ? cached_rows(source) / (is_wide ? 2 : 1) : GPU_WINDOW;
    return made;
}

/* Node i's neighbours rise from indices[starts[i * node_rows]], and include i. */
typedef struct {
    const int64_t *starts;
    const int32_t *indices;
    int64_t node_rows;
} node_graph;

static node_graph graph_of_nodes(sparse *source, factor_shape shape, buffer *storage)
{
    const sparse_view a = sparse_on_device(source);
    if (shape.node_rows == 1) return (node_graph){a.starts, a.indices, 1};
    *storage = buffer_of(source->indices.count, sizeof(int32_t));
    int32_t *indices = on_device(storage, WRITE);
    FOR_EACH(node, shape.nodes) merge_rows(&a, node, indices + a.starts[node * WIDE_NODE]);
    return (node_graph){a.starts, indices, WIDE_NODE};
}

/* clang-format off */
#define FOR_EARLIER_NEIGHBOURS(j, graph, i, lowest) \
    for (int64_t at_ = (graph).starts[(i) * (graph).node_rows], j; \
         (j = (graph).indices[at_]) < (i); at_++) \
    if (j < (lowest)) {} else
/* clang-format on */

/* Sorts a window's nodes by level. `position` holds their levels on the way, and the limits count
 * the nodes of each. */
static inline void order_window(const factor_view *f, node_graph g, int64_t first, int64_t end,
                                int32_t *position)
{
    int32_t *counts = f->level_limits + first;
    int64_t levels = 0;
    for (int64_t i = first; i < end; i++) {
        int64_t level = 0;
        FOR_EARLIER_NEIGHBOURS(j, g, i, first) level = greatest(level, position[j] + 1);
        if (level == levels) counts[levels++] = 0;
        counts[level]++;
        position[i] = (int32_t)level;
    }
    for (int64_t level = 0, start = first; level < levels; level++) {
        start += counts[level];
        counts[level] = (int32_t)(start - counts[level]);
    }
    for (int64_t i = first; i < end; i++)
        f->order[position[i] = counts[position[i]]++] = (int32_t)i;
    /* Each count is now its level's end, and lies no later than that level. */
    for (int64_t level = levels - 1; level >= 0; level--) {
        const int32_t start = level ? counts[level - 1] : (int32_t)first, last = counts[level] - 1;
        f->level_limits[start] = last;
        f->level_limits[last] = start;
    }
}

/* Leaves each position's entries in starts[position + 1], and the block's in `totals`. */
static void order_nodes(factor_view f, node_graph g, int32_t *position, int64_t *totals)
{
    FOR_NARROW_TILES(block, f.shape.blocks, 1) {
        FOR_COLLIDING_LANES(once, 1) {
            const range own = nodes_of_block(f.shape, block);
            const int64_t end = own.first + own.count;
            for (int64_t first = own.first; first < end; first += f.shape.window)
                order_window(&f, g, first, least(first + f.shape.window, end), position);
            int64_t total = 0;
            for (int64_t i = own.first; i < end; i++) {
                FOR_EARLIER_NEIGHBOURS(j, g, i, own.first) {
                    f.lower.starts[position[i] + 1]++;
                    f.upper.starts[position[j] + 1]++;
                    total++;
                }
            }
            totals[block + 1] = total;
        }
    }
}

static inline void counts_to_cursors(int64_t *counts, range positions, int64_t start)
{
    for (int64_t place = positions.first; place < positions.first + positions.count; place++) {
        start += counts[place + 1];
        counts[place + 1] = start - counts[place + 1];
    }
}

/* Placing its entries moves starts[position + 1] from the row's start to its end. */
static void place_columns(factor_view f, node_graph g, const int32_t *position,
                          const int64_t *block_starts)
{
    FOR_NARROW_TILES(block, f.shape.blocks, 1) {
        FOR_COLLIDING_LANES(once, 1) {
            const range own = nodes_of_block(f.shape, block);
            counts_to_cursors(f.lower.starts, own, block_starts[block]);
            counts_to_cursors(f.upper.starts, own, block_starts[block]);
            for (int64_t i = own.first; i < own.first + own.count; i++) {
                FOR_EARLIER_NEIGHBOURS(j, g, i, own.first) {
                    const int64_t below = f.lower.starts[position[i] + 1]++;
                    const int64_t above = f.upper.starts[position[j] + 1]++;
                    f.lower.columns[below] = (int32_t)j;
                    f.upper.columns[above] = (int32_t)i;
                    f.upper.mirrors[above].entry = below;
                }
            }
        }
    }
}

buffer incomplete_factor_lay_out(incomplete_factor *made, sparse *source, int64_t block_rows,
                                 bool may_be_wide)
{
    const factor_shape shape = made->shape = choose_shape(source, block_rows, may_be_wide);
    const int64_t entry_size = shape.node_rows * shape.node_rows;
    SCOPED(buffer) neighbours = {0};
    const node_graph g = graph_of_nodes(source, shape, &neighbours);
    buffer positions = buffer_of(shape.nodes, sizeof(int32_t));
    SCOPED(buffer) totals = buffer_zeroed(shape.blocks + 1, sizeof(int64_t));
    made->order = buffer_of(shape.nodes, sizeof(int32_t));
    made->level_limits = buffer_of(shape.nodes, sizeof(int32_t));
    made->lower.starts = buffer_zeroed(shape.nodes + 1, sizeof(int64_t));
    made->upper.starts = buffer_zeroed(shape.nodes + 1, sizeof(int64_t));
    made->inverse_pivots = buffer_of(shape.nodes * entry_size, sizeof(double));
    int32_t *position = on_device(&positions, WRITE);
    order_nodes(factor_on_device(made), g, position, on_device(&totals, UPDATE));

    const int64_t entries = running_totals(&totals);
    made->lower.columns = made->upper.columns = buffer_of(entries, sizeof(int32_t));
    made->lower.entries = buffer_of(entries * entry_size, sizeof(double));
    made->upper.entries = buffer_of(entries, sizeof(mirror));
    place_columns(factor_on_device(made), g, position, on_device(&totals, READ));
    return positions;
}
