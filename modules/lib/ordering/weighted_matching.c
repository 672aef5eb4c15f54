/* An entry costs -log2 |a_ij|, and less on the diagonal. Duals u and v keep every reduced cost c_ij
 * - u_i - v_j at or above 0, and those of the matched entries at 0. Each unmatched row then finds a
 * free column by Dijkstra's search over alternating paths. */
#include "ordering/weighted_matching.h"

#include "core/random.h"

#include <math.h>

enum { NONE = -1 };

typedef struct {
    double distance;
    int32_t column;
} heap_item;

static void heap_push(list *heap, heap_item item)
{
    if (!list_extend(heap, 1, sizeof item)) return;
    heap_item *all = heap->items;
    int64_t at = heap->count - 1;
    for (; at && all[(at - 1) / 2].distance > item.distance; at = (at - 1) / 2)
        all[at] = all[(at - 1) / 2];
    all[at] = item;
}

static heap_item heap_pop(list *heap)
{
    heap_item *all = heap->items;
    const heap_item top = all[0], last = all[--heap->count];
    int64_t at = 0;
    for (int64_t child = 1; child < heap->count; at = child, child = 2 * child + 1) {
        child += child + 1 < heap->count && all[child + 1].distance < all[child].distance;
        if (all[child].distance >= last.distance) break;
        all[at] = all[child];
    }
    all[at] = last;
    return top;
}

typedef struct {
    double distance;
    int32_t reached_from, search; /* a row; the search for which these hold */
    bool is_settled;
} column_label;

typedef struct {
    const graph *a;
    double *costs, *u, *v;
    int32_t *row_of, *column_of;
    column_label *labels;
    list heap, settled;
} assignment;

static double reduced_cost(const assignment *of, int32_t row, int32_t at)
{
    return of->costs[at] - of->u[row] - of->v[of->a->targets[at]];
}

static void join(assignment *of, int32_t row, int32_t column)
{
    of->row_of[column] = row;
    of->column_of[row] = column;
}

/* Returns false if a row or a column has only zeros. */
static bool start_duals(assignment *of, const double *values)
{
    const graph *a = of->a;
    for (int32_t j = 0; j < a->n; j++) of->v[j] = INFINITY;
    for (int32_t i = 0; i < a->n; i++) {
        of->u[i] = INFINITY;
        for (int32_t at = a->starts[i]; at < a->starts[i + 1]; at++) {
            of->costs[at] = -log2(fabs(values[at])) - (a->targets[at] == i) * DIAGONAL_BITS;
            if (of->costs[at] < of->u[i]) of->u[i] = of->costs[at];
        }
        if (isinf(of->u[i])) return false;
        for (int32_t at = a->starts[i]; at < a->starts[i + 1]; at++) {
            double *dual = &of->v[a->targets[at]];
            if (of->costs[at] - of->u[i] < *dual) *dual = of->costs[at] - of->u[i];
        }
    }
    for (int32_t j = 0; j < a->n; j++)
        if (isinf(of->v[j])) return false;
    return true;
}

/* The diagonal goes first, so that a matrix which needs no other order keeps its own. */
static void match_greedily(assignment *of)
{
    const graph *a = of->a;
    for (int32_t i = 0; i < a->n; i++) of->row_of[i] = of->column_of[i] = NONE;
    for (int takes_any = 0; takes_any < 2; takes_any++)
        for (int32_t i = 0; i < a->n; i++)
            for (int32_t at = a->starts[i]; at < a->starts[i + 1] && of->column_of[i] == NONE;
                 at++) {
                const int32_t j = a->targets[at];
                if ((takes_any || i == j) && of->row_of[j] == NONE && reduced_cost(of, i, at) <= 0)
                    join(of, i, j);
            }
}

/* Follows a row's entries, as far as they could beat the nearest free column. */
static void scan_row(assignment *of, int32_t search, int32_t row, double distance,
                     heap_item *nearest)
{
    for (int32_t at = of->a->starts[row]; at < of->a->starts[row + 1]; at++) {
        const int32_t j = of->a->targets[at];
        const double cost = reduced_cost(of, row, at), further = distance + (cost > 0 ? cost : 0);
        column_label *label = &of->labels[j];
        if (further >= nearest->distance ||
            (label->search == search && (label->is_settled || further >= label->distance)))
            continue;
        *label = (column_label){further, row, search};
        if (of->row_of[j] == NONE)
            *nearest = (heap_item){further, j};
        else
            heap_push(&of->heap, (heap_item){further, j});
    }
}

static bool augment(assignment *of, int32_t start)
{
    heap_item nearest = {INFINITY, NONE};
    of->heap.count = of->settled.count = 0;
    scan_row(of, start + 1, start, 0, &nearest);
    while (of->heap.count) {
        const heap_item next = heap_pop(&of->heap);
        if (next.distance >= nearest.distance) break;
        if (of->labels[next.column].is_settled) continue;
        of->labels[next.column].is_settled = true;
        LIST_APPEND(&of->settled, int32_t, next.column);
        scan_row(of, start + 1, of->row_of[next.column], next.distance, &nearest);
    }
    if (nearest.column == NONE || failed()) return false;

    of->u[start] += nearest.distance;
    FOR_ITEMS(const int32_t, j, &of->settled) {
        const double slack = nearest.distance - of->labels[*j].distance;
        of->v[*j] -= slack;
        of->u[of->row_of[*j]] += slack;
    }
    for (int32_t j = nearest.column; j != NONE;) {
        const int32_t row = of->labels[j].reached_from, former = of->column_of[row];
        join(of, row, j);
        j = former;
    }
    return true;
}

/* Ends with NONE. In their own order, each row may displace what the one before has, over and over.
 */
static int32_t *shuffled_free_rows(const assignment *of)
{
    int32_t *rows = allocate(of->a->n + 1L, sizeof *rows), count = 0;
    if (!rows) return NULL;
    for (int32_t i = 0; i < of->a->n; i++) {
        if (of->column_of[i] != NONE) continue;
        const uint64_t place = random_bits(i, 0) % (count + 1U);
        rows[count] = i;
        rows[count++] = rows[place];
        rows[place] = i;
    }
    rows[count] = NONE;
    return rows;
}

bool match_by_weight(const graph *a, const double *values, int32_t *rows, double *row_exponents,
                     double *column_exponents)
{
    SCOPED_MEMORY double *costs = allocate(a->starts[a->n], sizeof *costs);
    SCOPED_MEMORY int32_t *columns = allocate(a->n, sizeof *columns);
    SCOPED_MEMORY column_label *labels = allocate_zeroed(a->n, sizeof *labels);
    assignment all = {a, costs, row_exponents, column_exponents, rows, columns, labels};
    if (failed() || !start_duals(&all, values)) return false;
    match_greedily(&all);
    SCOPED_MEMORY int32_t *waiting = shuffled_free_rows(&all);
    bool is_whole = waiting;
    for (int32_t k = 0; is_whole && waiting[k] != NONE; k++) is_whole = augment(&all, waiting[k]);
    list_free(&all.heap);
    list_free(&all.settled);
    return is_whole;
}
