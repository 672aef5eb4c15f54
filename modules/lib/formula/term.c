#include "formula/term.h"

term array_term(node *x) { return (term){ARRAY_TERM, x}; }
term weak_term(node *x) { return (term){ARRAY_TERM, x, .is_weak = true}; }
term literal(checker *c, number x) { return weak_term(constant_node(c->graph, x)); }
term vague_term(void) { return array_term(vague_node()); }

term *new_terms(checker *c, int count) { return pool_allocate(&c->scratch, count, sizeof(term)); }

phrase term_text(term x)
{
    static const char *const kinds[] = {[NONE_TERM] = "None",
                                        [TEXT_TERM] = "a text",
                                        [TUPLE_TERM] = "a list",
                                        [SLICE_TERM] = "a slice"};
    if (x.kind != ARRAY_TERM) return phrase_of("%s", kinds[x.kind]);
    if (!x.node->shape.axes) return phrase_of("a single %s", element_type_names[x.node->type]);
    return phrase_of("%s %s", x.node->is_sparse ? "sparse" : element_type_names[x.node->type],
                     shape_text(x.node->shape).text);
}

element_type common_type(const term *operands, int count)
{
    bool has[2][INT64 + 1] = {0};
    for (int k = 0; k < count; k++) has[operands[k].is_weak][operands[k].node->type] = true;
    const bool *strong = has[false], has_weak_real = has[true][FLOAT64];
    if (strong[FLOAT32] && !strong[FLOAT64] && !strong[INT64]) return FLOAT32;
    return strong[FLOAT32] || strong[FLOAT64] || has_weak_real ? FLOAT64 : INT64;
}

static node *joined_node(node_graph *to, node *a, node *b, int axis)
{
    shape sizes = a->shape;
    sizes.sizes[axis] += b->shape.sizes[axis];
    return graph_add(
        to, (node){JOINED, axis, a->type, sizes, {a, b}, .is_truth = a->is_truth && b->is_truth});
}

static node *missing_or_none(checker *c, term x)
{
    return x.missing
               ? x.missing
               : broadcast_node(c->graph, constant_node(c->graph, integer_of(0)), x.node->shape);
}

static term joined_halves(checker *c, const term *pieces, int count, int axis, element_type type)
{
    if (count == 1)
        return (term){ARRAY_TERM, cast_node(c->graph, pieces->node, type),
                      .missing = pieces->missing, pieces->fill};
    const term a = joined_halves(c, pieces, count / 2, axis, type);
    const term b = joined_halves(c, pieces + count / 2, count - count / 2, axis, type);
    term made = {ARRAY_TERM, joined_node(c->graph, a.node, b.node, axis),
                 .fill = a.missing ? a.fill : b.fill};
    if (a.missing || b.missing)
        made.missing = joined_node(c->graph, missing_or_none(c, a), missing_or_none(c, b), axis);
    return made;
}

term joined(checker *c, const term *pieces, int count, int axis)
{
    for (int k = 1; k < count; k++) {
        shape expected = pieces[0].node->shape;
        expected.sizes[axis] = pieces[k].node->shape.sizes[axis];
        if (!shapes_equal(expected, pieces[k].node->shape))
            return refuse_term("%s and %s cannot be joined along axis %d",
                               term_text(pieces[0]).text, term_text(pieces[k]).text, axis);
    }
    return joined_halves(c, pieces, count, axis, common_type(pieces, count));
}

static term stacked(checker *c, term tuple, const char *user)
{
    term *rows = new_terms(c, tuple.count);
    for (int k = 0; rows && k < tuple.count; k++) {
        const term item = as_dense(c, tuple.items[k], user);
        if (is_vague(item.node)) return item;
        shape sizes = {item.node->shape.axes + 1, {1}};
        if (sizes.axes > MOST_AXES) return refuse_term("an array has at most %d axes", MOST_AXES);
        for (int axis = 1; axis < sizes.axes; axis++)
            sizes.sizes[axis] = item.node->shape.sizes[axis - 1];
        rows[k] =
            (term){ARRAY_TERM, broadcast_node(c->graph, item.node, sizes), false,
                   item.missing ? broadcast_node(c->graph, item.missing, sizes) : NULL, item.fill};
    }
    return failed() ? vague_term() : joined(c, rows, tuple.count, 0);
}

term as_array(checker *c, term x, const char *user)
{
    if (x.kind == TUPLE_TERM && x.count) return stacked(c, x, user);
    return x.kind == ARRAY_TERM
               ? x
               : refuse_term("%s takes numbers, not %s", user,
                             x.kind == TUPLE_TERM ? "an empty list" : term_text(x).text);
}

term as_dense(checker *c, term x, const char *user)
{
    x = as_array(c, x, user);
    return x.node->is_sparse
               ? refuse_term("%s takes no sparse matrix; write dense(...) around it", user)
               : x;
}

bool known_number(checker *c, node *single, number *found)
{
    *found = number_in(single);
    if (single->kind == CONSTANT) return true;
    c->depends_on_data = true;
    if (!c->compute || is_vague(single)) return false;
    *found = c->compute(c->with, single);
    return !failed();
}

bool known_integer(checker *c, term x, const char *what, int64_t *found)
{
    number known = {0};
    if (x.kind == ARRAY_TERM && is_vague(x.node)) return false;
    if (x.kind != ARRAY_TERM || x.node->type != INT64 || node_count(x.node) != 1)
        return fail(BAD_INPUT, "%s must be an integer, not %s%s", what, term_text(x).text,
                    x.kind == ARRAY_TERM && x.node->type != INT64 ? "; // and int64(...) give one"
                                                                  : "");
    const bool is_known = known_number(c, x.node, &known);
    *found = known.as.integer;
    return is_known;
}

bool known_shape(checker *c, term x, shape *found)
{
    const bool is_tuple = x.kind == TUPLE_TERM;
    *found = (shape){is_tuple ? x.count : 1};
    if (found->axes > MOST_AXES) return fail(BAD_INPUT, "an array has at most %d axes", MOST_AXES);
    bool is_known = true;
    for (int axis = 0; axis < found->axes; axis++)
        is_known &= known_integer(c, is_tuple ? x.items[axis] : x, "a size", &found->sizes[axis]);
    return is_known;
}

bool known_axis(checker *c, term x, int64_t axes, int *found)
{
    int64_t given = 0;
    if (!known_integer(c, x, "an axis", &given)) return false;
    if (given < -axes || given >= axes)
        return fail(BAD_INPUT, "there is no axis %ld in an array with %ld ax%cs", given, axes,
                    axes == 1 ? 'i' : 'e');
    *found = (int)(given < 0 ? given + axes : given);
    return true;
}

bool holds_anywhere(checker *c, node *truth)
{
    number count = {0};
    if (truth->kind != CONSTANT)
        truth = reduction_node(c->graph, SUM, truth, (1U << truth->shape.axes) - 1);
    return known_number(c, truth, &count) && count.as.integer;
}

term without_missing(checker *c, term x, const char *user)
{
    if (x.missing && holds_anywhere(c, x.missing))
        return refuse_term(
            "%s takes no missing values, and %s holds its fill value; filled(x, 0) replaces those",
            user, term_text(x).text);
    x.missing = NULL;
    return x;
}

node *filled_node(checker *c, term x)
{
    if (!x.missing) return x.node;
    node *fill = cast_node(c->graph, constant_node(c->graph, real_of(x.fill)), x.node->type);
    return elementwise_node(c->graph, CHOOSE, x.node->type, x.missing, fill, x.node);
}
