/* T is not orthonormalized: the coarse matrix is, afterwards, which leaves the same space. */
#include "multigrid/prolongation.h"

#include "core/kernel.h"

/* Of its row's largest, below which an entry is dropped. */
static const double LEAST_KEPT = 0.1;

/* A node with more neighbours is not smoothed, since its row would fill the coarse matrix. */
enum { MOST_SMOOTHED = 1024 };

typedef struct {
    node_view a;
    const int32_t *strong, *aggregates;
    const double *near_null;
    int64_t vectors;
    double damping;
    int32_t *columns; /* each row's, where A's row starts */
    double *entries;  /* the same, if they are single numbers */
} smoothing;

static inline bool is_smoothed(const smoothing *s, int64_t node)
{
    return s->damping > 0 && s->a.starts[node + 1] - s->a.starts[node] <= MOST_SMOOTHED;
}

/* Where a column is, or belongs. */
static inline int64_t place_among(const int32_t *columns, int64_t count, int32_t column)
{
    int64_t place = count;
#pragma clang loop vectorize(disable) unroll(disable)
    for (int64_t k = 0; k < count; k++) place = columns[k] == column ? k : place;
    return place;
}

/* What is dropped is spread over the rest by their magnitudes. Their sum may be 0. */
static inline int64_t truncate_row(int32_t *columns, double *entries, int64_t count)
{
    double largest = 0, dropped = 0, magnitude = 0;
    for (int64_t k = 0; k < count; k++)
        largest = __builtin_fabs(entries[k]) > largest ? __builtin_fabs(entries[k]) : largest;
    int64_t kept = 0;
    for (int64_t k = 0; k < count; k++) {
        const double entry = entries[k];
        const bool stays = __builtin_fabs(entry) >= LEAST_KEPT * largest;
        columns[kept] = columns[k];
        entries[kept] = entry;
        kept += stays;
        dropped += stays ? 0 : entry;
        magnitude += stays ? __builtin_fabs(entry) : 0;
    }
    for (int64_t k = 0; dropped != 0 && k < kept; k++)
        entries[k] += dropped / magnitude * __builtin_fabs(entries[k]);
    return kept;
}

/* With one vector, weak entries move to the diagonal, weighted by it. D is then no less than half
 * the strong ones. Returns the row's length. */
static inline int64_t smooth_row(const smoothing *s, int64_t row)
{
    const int64_t first = s->a.starts[row], end = s->a.starts[row + 1];
    int32_t *columns = s->columns + first;
    double *entries = s->entries + first, own = s->near_null[row], diagonal = 0, half_strong = 0;
    columns[0] = s->aggregates[row];
    entries[0] = is_smoothed(s, row) ? 0 : own;
    if (!is_smoothed(s, row)) return 1;
    int64_t count = 1;
    for (int64_t at = first; at < end; at++) {
        const int32_t column = s->a.indices[at], aggregate = s->aggregates[column];
        if (aggregate == NO_AGGREGATE) continue;
        const double term = s->a.values[at] * s->near_null[column];
        const bool is_strong = s->strong[at] != row;
        diagonal += is_strong ? 0 : term;
        half_strong += is_strong ? __builtin_fabs(term) / 2 : 0;
        const int32_t target = is_strong ? aggregate : columns[0];
        const int64_t place = place_among(columns, count, target);
        if (place == end - first) continue; /* only in a row with no diagonal */
        entries[place] = term + (place == count ? 0 : entries[place]);
        columns[place] = target;
        count += place == count;
    }
    if (own < 0) diagonal = -diagonal;
    const double divisor = diagonal > half_strong ? diagonal : half_strong;
    const double factor = half_strong > 0 ? -s->damping * __builtin_fabs(own) / divisor : 0;
    for (int64_t k = 0; k < count; k++) entries[k] = factor * entries[k] + (k ? 0 : own);
    return truncate_row(columns, entries, count);
}

static inline int64_t list_aggregates(const smoothing *s, int64_t node)
{
    const int64_t first = s->a.starts[node], end = s->a.starts[node + 1];
    int32_t *columns = s->columns + first;
    columns[0] = s->aggregates[node];
    int64_t count = 1;
    for (int64_t at = first; is_smoothed(s, node) && at < end && count < end - first; at++) {
        const int32_t aggregate = s->aggregates[s->a.indices[at]];
        if (aggregate != NO_AGGREGATE && place_among(columns, count, aggregate) == count)
            columns[count++] = aggregate;
    }
    return count;
}

/* With several vectors, nothing is moved or dropped: they would no longer be reproduced. */
TILE_FUNCTION void smooth_node(const smoothing *s, const node_view *p, int64_t node, int64_t side,
                               int64_t vectors)
{
    const int64_t size = side * vectors, count = p->starts[node + 1] - p->starts[node];
    const int32_t *columns = s->columns + s->a.starts[node];
    double *blocks = p->values + p->starts[node] * size;
    for (int64_t k = 0; k < count; k++) p->indices[p->starts[node] + k] = columns[k];
    for (int64_t k = 0; k < count * size; k++)
        blocks[k] = k < size ? s->near_null[node * size + k] : 0;
    for (int64_t at = s->a.starts[node]; is_smoothed(s, node) && at < s->a.starts[node + 1]; at++) {
        const int64_t other = s->a.indices[at],
                      place = place_among(columns, count, s->aggregates[other]);
        if (place < count)
            add_block_product(side, side, vectors, -s->damping, s->a.values + at * side * side,
                              s->near_null + other * size, blocks + place * size);
    }
}

node_matrix prolongation(coarsening from, double damping)
{
    node_matrix *a = from.a;
    const bool is_scalar = a->height * from.vectors == 1;
    SCOPED(buffer) columns = buffer_of(a->blocks, sizeof(int32_t));
    SCOPED(buffer) entries = buffer_of(is_scalar ? a->blocks : 0, sizeof(double));
    const smoothing s = {nodes_on_device(a),
                         on_device(&from.strong->neighbours, READ),
                         on_device(&from.aggregates->of_nodes, READ),
                         from.near_null,
                         from.vectors,
                         damping,
                         on_device(&columns, WRITE),
                         on_device(&entries, WRITE)};
    node_matrix made =
        node_matrix_of(&a->by_rows, from.coarse, a->height, from.vectors, a->ghosts.ghost_count);
    int64_t *lengths = nodes_on_device(&made).starts;
    if (is_scalar) {
        FOR_EACH(row, s.a.rows)
            lengths[row + 1] = s.aggregates[row] == NO_AGGREGATE ? 0 : smooth_row(&s, row);
    } else {
        FOR_EACH(node, s.a.rows)
            lengths[node + 1] = s.aggregates[node] == NO_AGGREGATE ? 0 : list_aggregates(&s, node);
    }
    make_room_for_blocks(&made, &a->ghosts);
    const node_view p = nodes_on_device(&made);
    if (is_scalar) {
        FOR_EACH(row, p.rows) {
#pragma clang loop vectorize(disable) unroll(disable)
            for (int64_t to = p.starts[row], at = s.a.starts[row]; to < p.starts[row + 1];
                 to++, at++) {
                p.indices[to] = s.columns[at];
                p.values[to] = s.entries[at];
            }
        }
    } else {
        FOR_EACH(node, p.rows) {
            if (p.height == 3 && p.width == 6)
                smooth_node(&s, &p, node, 3, 6);
            else
                smooth_node(&s, &p, node, p.height, p.width);
        }
    }
    fetch_ghost_rows(&made, &a->ghosts);
    return made;
}
