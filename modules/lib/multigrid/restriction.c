/* Blocks are counted and placed by atomics, and each row is then sorted, so that none depends on
 * the order in which they came. That takes a fifth of the time of sorting them all. */
#include "multigrid/restriction.h"

#include "core/kernel.h"
#include "core/short_sort.h"
#include "ranks/delivery.h"

#include <string.h>

/* A block on its way to its column's owner. */
typedef struct {
    int64_t column, row;
    double values[];
} sent_block;

static inline int64_t sent_bytes(int64_t size)
{
    return (int64_t)sizeof(sent_block) + size * (int64_t)sizeof(double);
}

static inline const sent_block *block_at(const char *all, int64_t size, int64_t i)
{
    return (const sent_block *)(all + i * sent_bytes(size));
}

static buffer blocks_from_other_ranks(node_matrix *p)
{
    const int64_t size = p->height * p->width, bytes = sent_bytes(size);
    if (comm_size() == 1) return buffer_of(0, bytes);
    const int64_t *starts = on_host(&p->starts, READ);
    const int32_t *indices = on_host(&p->indices, READ);
    const double *values = on_host(&p->values, READ);
    const range own = p->by_columns.own, rows = p->by_rows.own;
    SCOPED(list) sent = {0};
    for (int64_t at = 0, row = 0; indices && starts && values && at < p->blocks; at++) {
        if (indices[at] >= own.first && indices[at] < own.first + own.count) continue;
        while (starts[row + 1] <= at) row++;
        sent_block *added = list_extend(&sent, 1, bytes);
        if (!added) break;
        *added = (sent_block){indices[at], rows.first + row};
        memcpy(added->values, values + at * size, size * sizeof *values);
    }
    int64_t count = 0;
    char *arrived = deliver_to_owners(sent.items, sent.count, bytes, &p->by_columns, &count);
    for (int64_t i = 0; i < count; i++)
        if (__builtin_labs(block_at(arrived, size, i)->row - rows.first) > INT32_MAX)
            fail(STEP_FAILED,
                 "multigrid needs a rank's coarse nodes to lie within %d rows of its first",
                 INT32_MAX);
    return buffer_adopt((void *)&arrived, count, bytes);
}

static inline int64_t take_place(int64_t *cursor)
{
    int64_t place;
#pragma omp atomic capture
    place = (*cursor)++;
    return place;
}

typedef struct {
    node_view p;
    const char *arrived;
    int64_t arrivals, first_row, first_column, columns;
} transposition;

/* Moves each column's cursor on for each of its blocks. With `pairs`, a block leaves there its row,
 * and its place in that row or else among the arrivals. */
static void visit_blocks(transposition t, int64_t *cursors, int64_t *pairs)
{
    FOR_EACH(row, t.p.rows) {
        for (int64_t at = t.p.starts[row]; at < t.p.starts[row + 1]; at++) {
            const int64_t column = t.p.indices[at] - t.first_column;
            if (column < 0 || column >= t.columns) continue;
            const int64_t place = take_place(cursors + column);
            if (pairs) pairs[place] = pair_of(row, at - t.p.starts[row]);
        }
    }
    FOR_EACH(i, t.arrivals) {
        const sent_block *one = block_at(t.arrived, t.p.height * t.p.width, i);
        const int64_t place = take_place(cursors + one->column - t.first_column);
        if (pairs) pairs[place] = pair_of(one->row - t.first_row, i);
    }
}

TILE_FUNCTION void fill_row(const transposition *t, const node_view *r, const int64_t *pairs,
                            int64_t node, int64_t height, int64_t width)
{
    for (int64_t at = r->starts[node]; at < r->starts[node + 1]; at++) {
        const int64_t row = r->indices[at] = index_of_pair(pairs[at]),
                      source = source_of_pair(pairs[at]);
        const double *block = row >= 0 && row < t->p.rows
                                  ? t->p.values + (t->p.starts[row] + source) * height * width
                                  : block_at(t->arrived, height * width, source)->values;
        for (int64_t j = 0; j < width; j++)
            for (int64_t i = 0; i < height; i++)
                r->values[(at * width + j) * height + i] = block[i * width + j];
    }
}

node_matrix restriction(node_matrix *p, int64_t most_words)
{
    SCOPED(buffer) arrived = blocks_from_other_ranks(p);
    const transposition t = {nodes_on_device(p),      on_device(&arrived, READ),
                             arrived.count,           p->by_rows.own.first,
                             p->by_columns.own.first, p->by_columns.own.count};
    node_matrix made = node_matrix_of(&p->by_columns, &p->by_rows, p->width, p->height, 0);
    made.origin = t.first_row;
    int64_t *lengths = nodes_on_device(&made).starts;
    if (lengths) visit_blocks(t, lengths + 1, NULL);
    make_room_for_blocks(&made, NULL);

    SCOPED(buffer) cursors = buffer_copy(&made.starts);
    SCOPED(buffer) placed = buffer_of(made.blocks, sizeof(int64_t));
    int64_t *pairs = on_device(&placed, WRITE);
    visit_blocks(t, on_device(&cursors, UPDATE), pairs);
    const node_view r = nodes_on_device(&made);
    FOR_EACH(node, r.rows) {
        sort_pairs(pairs + r.starts[node], r.starts[node + 1] - r.starts[node]);
        if (r.height * r.width == 1)
            fill_row(&t, &r, pairs, node, 1, 1);
        else
            fill_row(&t, &r, pairs, node, r.width, r.height);
    }
    localize_columns(&made, most_words);
    return made;
}
