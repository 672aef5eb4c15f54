/* Reals are reduced in float64, and the result is rounded to the operand's type. */
#include "formula/reductions.h"

#include "formula/chains.h"
#include "formula/elementwise.h"
#include "formula/sparse_nodes.h"
#include "formula/unrolling.h"

#include <math.h>

typedef struct {
    checker *checker;
    unsigned reduced;
    node *missing;
    term count; /* of the elements in each result */
} reducer;

static term sparse_total(const reducer *r, node *matrix)
{
    node_graph *g = r->checker->graph;
    if (!r->reduced) return array_term(matrix);
    if (r->reduced == 3)
        return array_term(broadcast_node(g, reduction_node(g, SUM, entries_of(g, matrix), 1),
                                         (shape){2, {1, 1}}));
    const bool sums_columns = r->reduced == 1;
    if (sums_columns) matrix = transposed_node(g, matrix);
    node *ones =
        broadcast_node(g, constant_node(g, real_of(1)), (shape){2, {matrix->shape.sizes[1], 1}});
    node *sums = product_node(g, matrix, ones, FLOAT64);
    return array_term(sums_columns ? transposed_node(g, sums) : sums);
}

static term fold(const reducer *r, fold_kind kind, term x, number for_missing)
{
    if (x.node->is_sparse) return sparse_total(r, x.node);
    if (r->missing)
        x = apply_where(r->checker, array_term(r->missing), literal(r->checker, for_missing), x);
    node_graph *g = r->checker->graph;
    node *product = tropical_product(g, kind, x.node, r->reduced);
    return array_term(
        product ? product
                : reduction_node(g, kind, unrolled_for_fold(g, x.node, r->reduced), r->reduced));
}

static term total(const reducer *r, term x) { return fold(r, SUM, x, integer_of(0)); }
static term mean(const reducer *r, term x)
{
    return apply_binary(r->checker, "/", total(r, x), r->count);
}
static term squared(checker *c, term x) { return apply_binary(c, "*", x, x); }

static term extreme(const reducer *r, fold_kind kind, term x)
{
    const bool is_least = kind == LEAST || kind == PLACE_OF_LEAST;
    const number worst = x.node->type == INT64 ? integer_of(is_least ? INT64_MAX : INT64_MIN)
                                               : real_of(is_least ? INFINITY : -INFINITY);
    if (!node_count(x.node) && !finds_place(kind)) {
        node *none = reduction_node(r->checker->graph, kind, x.node, r->reduced);
        return array_term(broadcast_node(r->checker->graph, constant_node(r->checker->graph, worst),
                                         none->shape));
    }
    return fold(r, kind, x, worst);
}

static term reduced_values(const reducer *r, reduction_kind kind, term x)
{
    checker *c = r->checker;
    const term real = apply_unary(c, "float64", x);
    switch (kind) {
    case REDUCE_SUM: return total(r, x);
    case REDUCE_MEAN: return mean(r, real);
    case REDUCE_NORM: return apply_unary(c, "sqrt", total(r, squared(c, real)));
    case REDUCE_VAR: return mean(r, squared(c, apply_binary(c, "-", real, mean(r, real))));
    case REDUCE_MIN: return extreme(r, LEAST, x);
    case REDUCE_MAX: return extreme(r, GREATEST, x);
    case REDUCE_ARGMIN: return extreme(r, PLACE_OF_LEAST, x);
    default: return extreme(r, PLACE_OF_GREATEST, x);
    }
}

static bool known_axes(checker *c, term given, int64_t axes, unsigned *reduced)
{
    *reduced = given.kind == NONE_TERM ? (1U << axes) - 1 : 0;
    const bool is_tuple = given.kind == TUPLE_TERM;
    for (int k = 0; k < (is_tuple ? given.count : given.kind != NONE_TERM); k++) {
        int axis = 0;
        if (!known_axis(c, is_tuple ? given.items[k] : given, greatest(axes, 1), &axis))
            return false;
        if (*reduced >> axis & 1) return fail(BAD_INPUT, "axis %d is named twice", axis);
        *reduced |= (unsigned)(axes > 0) << axis;
    }
    return true;
}

static term without_axes(checker *c, term found, const term *x, unsigned reduced, bool keeps)
{
    shape sizes = {0};
    for (int axis = 0; axis < x->node->shape.axes; axis++) {
        const bool is_reduced = reduced >> axis & 1;
        if (is_reduced && !keeps) continue;
        found.axes[sizes.axes] = is_reduced ? (axis_origin){0} : x->axes[axis];
        sizes.sizes[sizes.axes++] = found.node->shape.sizes[axis];
    }
    found.node = reshaped_node(c->graph, found.node, sizes);
    if (found.missing) found.missing = reshaped_node(c->graph, found.missing, sizes);
    return found;
}

term reduce_term(checker *c, reduction_kind kind, const char *name, term x, term axis,
                 term keepdims)
{
    x = (kind <= REDUCE_NORM ? as_array : as_dense)(c, x, name);
    reducer r = {c, .missing = x.missing};
    int64_t keeps = 0, count = 1;
    if (is_vague(x.node) || !known_axes(c, axis, x.node->shape.axes, &r.reduced) ||
        (keepdims.kind != NONE_TERM && !known_integer(c, keepdims, "keepdims", &keeps)))
        return vague_term();
    for (int k = 0; k < x.node->shape.axes; k++)
        count *= r.reduced >> k & 1 ? x.node->shape.sizes[k] : 1;
    if (!count && kind >= (c->has_empty_blocks ? REDUCE_ARGMIN : REDUCE_MIN))
        return refuse_term("%s needs elements, and %s has none", name, term_text(x).text);
    r.count = r.missing ? total(&r, literal(c, integer_of(1))) : literal(c, integer_of(count));

    term found = reduced_values(&r, kind, array_term(x.node));
    if (is_vague(found.node)) return found;
    if (x.node->type == FLOAT32 && found.node->type != INT64)
        found = apply_unary(c, "float32", found);
    if (r.missing) found.missing = apply_unary(c, "~", r.count).node;
    found.fill = found.node->type == INT64 ? -0x1p63 : x.fill;
    return without_axes(c, found, &x, r.reduced, keeps);
}
