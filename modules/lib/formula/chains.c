#include "formula/chains.h"

#include "formula/costs.h"
#include "formula/sparse_nodes.h"

#include <math.h>

enum { LONGEST_CHAIN = 16 };

/* An order must save this much to replace the written one, whose parts may have other uses. */
static const double WORTHWHILE = 0.9;

typedef struct {
    double rows, columns, entries, cost;
    bool is_sparse;
    int split;
} estimate;

static estimate estimate_of(const node *x)
{
    const double rows = (double)x->shape.sizes[0], columns = (double)x->shape.sizes[1];
    return (estimate){rows, columns, x->is_sparse ? x->entries : rows * columns, 0, x->is_sparse};
}

static estimate estimate_product(estimate a, estimate b)
{
    const double terms = a.entries * b.entries / fmax(a.columns, 1), full = a.rows * b.columns;
    const bool is_sparse = a.is_sparse && b.is_sparse;
    const double entries = is_sparse ? fmin(terms, full) : full;
    const double each = is_sparse                    ? SPARSE_SPARSE_COST
                        : a.is_sparse || b.is_sparse ? SPARSE_DENSE_COST
                                                     : 1;
    return (estimate){
        a.rows, b.columns, entries,
        a.cost + b.cost + each * terms + WORD_COST * (a.entries + b.entries + entries), is_sparse};
}

node *contraction_node(node_graph *to, node *a, node *b, int axis, element_type type)
{
    const element_type wide = type == INT64 ? INT64 : FLOAT64;
    node *terms = elementwise_node(to, type == INT64 ? WHOLE_MULTIPLY : MULTIPLY, wide,
                                   cast_node(to, a, wide), cast_node(to, b, wide), NULL);
    return cast_node(to, reduction_node(to, SUM, terms, 1U << axis), type);
}

static node *times_dense(node_graph *to, node *a, node *b)
{
    return graph_add(
        to, (node){TIMES_DENSE,
                   0,
                   FLOAT64,
                   {2, {a->shape.sizes[0], b->shape.sizes[1]}},
                   {pattern_of(a), entries_of(to, a), rows_node(to, cast_node(to, b, FLOAT64))}});
}

/* A product with a vector is bound by memory, and no BLAS takes integers. As reductions, those fuse
 * with all around them. */
static node *dense_product(node_graph *to, node *a, node *b, element_type type)
{
    const int64_t m = a->shape.sizes[0], k = a->shape.sizes[1], n = b->shape.sizes[1];
    const shape sizes = {2, {m, n}};
    if (type != INT64 && least(m, n) > 1 && k > 0)
        return graph_add(
            to, (node){PRODUCT, 0, type, sizes, {cast_node(to, a, type), cast_node(to, b, type)}});
    return reshaped_node(
        to, contraction_node(to, reshaped_node(to, a, (shape){3, {m, k, 1}}), b, 1, type), sizes);
}

static node *multiply(node_graph *to, node *a, node *b, element_type type)
{
    if (is_vague(a) || is_vague(b)) return vague_node();
    const shape sizes = {2, {a->shape.sizes[0], b->shape.sizes[1]}};
    node *made =
        a->is_sparse && b->is_sparse
            ? sparse_node(to, SPARSE_PRODUCT, sizes,
                          estimate_product(estimate_of(a), estimate_of(b)).entries, a, b)
        : a->is_sparse ? times_dense(to, a, b)
        : b->is_sparse
            ? transposed_node(to, times_dense(to, transposed_node(to, b), transposed_node(to, a)))
            : dense_product(to, a, b, type);
    made->factors[0] = a;
    made->factors[1] = b;
    return made;
}

typedef struct {
    node *factors[LONGEST_CHAIN];
    int count, spare;
    estimate best[LONGEST_CHAIN][LONGEST_CHAIN];
} chain;

/* Returns the cost of the order that it was written in. */
static estimate unfold(chain *into, node *x)
{
    if (!x->factors[0] || !into->spare) return estimate_of(into->factors[into->count++] = x);
    into->spare--;
    const estimate left = unfold(into, x->factors[0]);
    return estimate_product(left, unfold(into, x->factors[1]));
}

static void find_order(chain *of)
{
    for (int last = 0; last < of->count; last++) {
        of->best[last][last] = estimate_of(of->factors[last]);
        for (int first = last - 1; first >= 0; first--) {
            for (int split = first; split < last; split++) {
                estimate tried =
                    estimate_product(of->best[first][split], of->best[split + 1][last]);
                tried.split = split;
                if (split == first || tried.cost < of->best[first][last].cost)
                    of->best[first][last] = tried;
            }
        }
    }
}

static node *in_best_order(node_graph *to, const chain *of, int first, int last, element_type type)
{
    if (first == last) return of->factors[first];
    const int split = of->best[first][last].split;
    node *left = in_best_order(to, of, first, split, type);
    node *made = multiply(to, left, in_best_order(to, of, split + 1, last, type), type);
    made->is_written = true;
    return made;
}

node *product_node(node_graph *to, node *a, node *b, element_type type)
{
    chain all = {.spare = LONGEST_CHAIN - 2};
    const estimate left = unfold(&all, a), written = estimate_product(left, unfold(&all, b));
    find_order(&all);
    if (all.best[0][all.count - 1].cost >= WORTHWHILE * written.cost)
        return multiply(to, a, b, type);
    return in_best_order(to, &all, 0, all.count - 1, type);
}

/* As a matrix over two of its axes, if it repeats along the third alone. */
static node *matrix_within(node_graph *to, node *x, int rows, int columns)
{
    view how = view_of_origin(), own;
    viewed_node(x, &own);
    if (view_uses_axis(own, 3 - rows - columns) || !view_uses_axis(own, rows) ||
        !view_uses_axis(own, columns))
        return NULL;
    view_follow(&how, rows, 0, 0, 1);
    view_follow(&how, columns, 1, 0, 1);
    return view_node(to, x, (shape){2, {x->shape.sizes[rows], x->shape.sizes[columns]}}, how);
}

node *tropical_product(node_graph *to, fold_kind kind, node *x, unsigned reduced)
{
    enum { SHORTEST_SIDE = 4, FEWEST_TERMS = 4096 };
    if (to->keeps_operations || (kind != LEAST && kind != GREATEST) || x->kind != ELEMENTWISE ||
        x->op != ADD || x->shape.axes != 3 || __builtin_popcount(reduced) != 1 ||
        node_count(x) < FEWEST_TERMS)
        return NULL;
    const int depth = __builtin_ctz(reduced), rows = depth == 0, columns = depth == 2 ? 1 : 2;
    shape kept = x->shape;
    kept.sizes[depth] = 1;
    for (int k = 0; k < 2 && least(kept.sizes[rows], kept.sizes[columns]) >= SHORTEST_SIDE; k++) {
        node *a = matrix_within(to, x->inputs[k], rows, depth),
             *b = matrix_within(to, x->inputs[!k], depth, columns);
        if (!a || !b) continue;
        const node made = {
            PRODUCT, kind, x->type, {2, {kept.sizes[rows], kept.sizes[columns]}}, {a, b}};
        return reshaped_node(to, graph_add(to, made), kept);
    }
    return NULL;
}
