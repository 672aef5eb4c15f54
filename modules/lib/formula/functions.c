#include "formula/functions.h"

#include "formula/elementwise.h"
#include "formula/indexing.h"
#include "formula/reductions.h"
#include "formula/sparse_nodes.h"

#include <math.h>
#include <string.h>

enum { MOST_PARAMETERS = 3 };

/* Parameters that were left out are None. */
typedef struct function {
    const char *name;
    term (*call)(checker *c, const struct function *self, const term *x);
    int required;
    const char *parameters[MOST_PARAMETERS];
    int variant;
} function;

static term reduce(checker *c, const function *self, const term *x)
{
    return reduce_term(c, self->variant, self->name, x[0], x[1], x[2]);
}

static bool can_be_made(shape sizes)
{
    for (int axis = 0; axis < sizes.axes; axis++)
        if (sizes.sizes[axis] < 0)
            return fail(BAD_INPUT, "the size %ld is negative", sizes.sizes[axis]);
    return true;
}

static term uniform(checker *c, const function *self, const term *x)
{
    shape sizes;
    if (!known_shape(c, *x, &sizes) || !can_be_made(sizes)) return vague_term();
    return array_term(
        broadcast_node(c->graph, constant_node(c->graph, real_of(self->variant)), sizes));
}

static term positions(checker *c, int64_t count)
{
    const shape sizes = {1, {count}};
    return can_be_made(sizes)
               ? array_term(graph_add(c->graph, (node){POSITIONS, .type = INT64, sizes}))
               : vague_term();
}

static term single(checker *c, term x, const char *user)
{
    x = as_dense(c, x, user);
    if (node_count(x.node) != 1)
        return refuse_term("%s takes single values, not %s", user, term_text(x).text);
    return reshaped_term(c, x, (shape){0});
}

static term arange(checker *c, const function *self, const term *x)
{
    const bool has_start = x[1].kind != NONE_TERM, has_step = x[2].kind != NONE_TERM;
    const term start = has_start ? single(c, x[0], self->name) : literal(c, integer_of(0));
    const term stop = single(c, x[has_start], self->name);
    const term step = has_step ? single(c, x[2], self->name) : literal(c, integer_of(1));
    number steps;
    const term span = apply_binary(c, "-", stop, start);
    if (!known_number(c, apply_binary(c, "/", span, step).node, &steps)) return vague_term();
    if (!(steps.as.real <= MOST_ELEMENTS))
        return refuse_term("arange would have %g elements", steps.as.real);
    term made = positions(c, (int64_t)fmax(ceil(steps.as.real), 0));
    if (span.node->type != INT64) made = apply_unary(c, "float64", made);
    if (has_step) made = apply_binary(c, "*", made, step);
    return has_start ? apply_binary(c, "+", start, made) : made;
}

static term linspace(checker *c, const function *self, const term *x)
{
    int64_t count = 0;
    const term start = apply_unary(c, "float64", single(c, x[0], self->name)),
               stop = single(c, x[1], self->name);
    if (!known_integer(c, x[2], "the count", &count)) return vague_term();
    const term i = positions(c, count), last = literal(c, integer_of(greatest(count, 2) - 1));
    const term step = apply_binary(c, "/", apply_binary(c, "-", stop, start), last);
    return apply_where(c, apply_binary(c, "==", i, last), stop,
                       apply_binary(c, "+", apply_binary(c, "*", i, step), start));
}

static node *identity(checker *c, int64_t rows, int64_t columns)
{
    return selection_node(c->graph, positions(c, rows).node, columns);
}

static term eye(checker *c, const function *self, const term *x)
{
    (void)self;
    int64_t size = 0;
    return known_integer(c, *x, "the size", &size) ? array_term(identity(c, size, size))
                                                   : vague_term();
}

static term reshape(checker *c, const function *self, const term *x)
{
    shape sizes;
    const term array = as_dense(c, x[0], self->name);
    return known_shape(c, x[1], &sizes) ? reshaped_term(c, array, sizes) : vague_term();
}

static term concatenate(checker *c, const function *self, const term *x)
{
    if (x->kind == ARRAY_TERM && is_vague(x->node)) return *x;
    if (x->kind != TUPLE_TERM || !x->count)
        return refuse_term("concatenate takes its arrays in brackets: concatenate((a, b))");
    term *pieces = new_terms(c, x->count);
    for (int k = 0; pieces && k < x->count; k++) {
        pieces[k] = as_dense(c, x->items[k], self->name);
        if (!pieces[k].node->shape.axes) pieces[k] = reshaped_term(c, pieces[k], (shape){1, {1}});
        if (is_vague(pieces[k].node)) return pieces[k];
    }
    int axis = 0;
    if (failed() ||
        (x[1].kind != NONE_TERM && !known_axis(c, x[1], pieces->node->shape.axes, &axis)))
        return vague_term();
    term made = joined(c, pieces, x->count, axis);
    for (int k = 0; k < MOST_AXES; k++)
        made.axes[k] = k == axis ? (axis_origin){0} : pieces->axes[k];
    return made;
}

static term to_dense(checker *c, const function *self, const term *x)
{
    const term given = as_array(c, *x, self->name);
    return given.node->is_sparse ? array_term(densified_node(c->graph, given.node)) : given;
}

static term to_sparse(checker *c, const function *self, const term *x)
{
    const term given = without_missing(c, as_array(c, *x, self->name), self->name);
    node *array = given.node;
    if (is_vague(array)) return given;
    if (array->shape.axes != 2)
        return refuse_term("%s takes a matrix, not %s", self->name, term_text(given).text);
    if (array->is_sparse)
        return array_term(merged_node(
            c->graph, MERGE_SUM, array,
            masked_node(c->graph, pattern_of(array), constant_node(c->graph, real_of(0)))));
    return array_term(sparse_node(c->graph, SPARSIFIED, array->shape, node_count(array),
                                  rows_node(c->graph, cast_node(c->graph, array, FLOAT64)), NULL));
}

static term pattern(checker *c, const function *self, const term *x)
{
    node *matrix = (x->kind == ARRAY_TERM && x->node->is_sparse ? *x : to_sparse(c, self, x)).node;
    return array_term(
        masked_node(c->graph, pattern_of(matrix), constant_node(c->graph, real_of(1))));
}

/* An array that is no matrix counts as a vector. */
static term diag(checker *c, const function *self, const term *x)
{
    node_graph *g = c->graph;
    const term given = without_missing(c, as_array(c, *x, self->name), self->name);
    const shape sizes = given.node->shape;
    if (is_vague(given.node)) return given;
    if (sizes.axes != 2) {
        const int64_t n = shape_count(sizes);
        return array_term(
            masked_node(g, identity(c, n, n), reshaped_node(g, given.node, (shape){2, {n, 1}})));
    }
    const bool is_tall = sizes.sizes[0] > sizes.sizes[1];
    const int64_t n = sizes.sizes[is_tall];
    node *wide = is_tall ? transposed_node(g, given.node) : given.node,
         *ones = identity(c, n, sizes.sizes[!is_tall]);
    const term on_diagonal = apply_binary(c, "*", array_term(ones), array_term(wide));
    const term found =
        reduce_term(c, REDUCE_SUM, self->name, on_diagonal, literal(c, integer_of(1)), (term){0});
    return array_term(cast_node(g, found.node, given.node->type));
}

static term ismissing(checker *c, const function *self, const term *x)
{
    term made = as_dense(c, *x, self->name);
    node *never = apply_unary(c, "~", literal(c, integer_of(1))).node;
    made.node = made.missing          ? made.missing
                : is_vague(made.node) ? made.node
                                      : broadcast_node(c->graph, never, made.node->shape);
    made.missing = NULL;
    made.is_weak = true;
    return made;
}

static term filled(checker *c, const function *self, const term *x)
{
    term present = as_dense(c, *x, self->name);
    present.missing = NULL;
    return apply_where(c, ismissing(c, self, x), x[1], present);
}

#define REDUCING(name, kind) {name, reduce, 1, {"x", "axis", "keepdims"}, kind}

static const function functions[] = {
    REDUCING("sum", REDUCE_SUM),
    REDUCING("mean", REDUCE_MEAN),
    REDUCING("min", REDUCE_MIN),
    REDUCING("max", REDUCE_MAX),
    REDUCING("argmin", REDUCE_ARGMIN),
    REDUCING("argmax", REDUCE_ARGMAX),
    REDUCING("var", REDUCE_VAR),
    REDUCING("norm", REDUCE_NORM),
    {"zeros", uniform, 1, {"shape"}, 0},
    {"ones", uniform, 1, {"shape"}, 1},
    {"arange", arange, 1, {"start", "stop", "step"}},
    {"linspace", linspace, 3, {"start", "stop", "num"}},
    {"eye", eye, 1, {"n"}},
    {"reshape", reshape, 2, {"x", "shape"}},
    {"concatenate", concatenate, 1, {"arrays", "axis"}},
    {"dense", to_dense, 1, {"x"}},
    {"sparse", to_sparse, 1, {"x"}},
    {"pattern", pattern, 1, {"x"}},
    {"diag", diag, 1, {"x"}},
    {"ismissing", ismissing, 1, {"x"}},
    {"filled", filled, 2, {"x", "value"}},
};

static term call_with_parameters(checker *c, const function *called, const term *given,
                                 const char *const *keywords, int count)
{
    term x[MOST_PARAMETERS] = {0};
    bool is_given[MOST_PARAMETERS] = {0};
    phrase form = {0};
    int known = 0;
    for (; known < MOST_PARAMETERS && called->parameters[known]; known++)
        phrase_list(&form, called->parameters[known]);
    for (int k = 0; k < count; k++) {
        int place = keywords[k] ? 0 : k;
        while (keywords[k] && place < known && strcmp(called->parameters[place], keywords[k]) != 0)
            place++;
        if (place >= known || is_given[place])
            return refuse_term("%s(%s) has no %s", called->name, form.text,
                               keywords[k] && place >= known
                                   ? phrase_of("parameter '%.60s'", keywords[k]).text
                                   : "room for this many arguments");
        x[place] = given[k];
        is_given[place] = true;
    }
    for (int place = 0; place < called->required; place++)
        if (!is_given[place])
            return refuse_term("%s(%s) needs its %s", called->name, form.text,
                               called->parameters[place]);

    /* Python's max(a, b) would be taken for an axis. NumPy's norm(x, 2) is an order. */
    const bool is_extreme = called->variant == REDUCE_MIN || called->variant == REDUCE_MAX;
    if (called->call == reduce && count > 1 && !keywords[1] &&
        (called->variant == REDUCE_NORM ||
         (is_extreme && x->kind == ARRAY_TERM && !is_vague(x->node) && node_count(x->node) == 1)))
        return is_extreme ? refuse_term("%s reduces one array; %simum(a, b) compares two",
                                        called->name, called->name)
                          : refuse_term("norm is the 2-norm, and takes its axis as axis=");
    return called->call(c, called, x);
}

term call_function(checker *c, const char *name, const term *given, const char *const *keywords,
                   int count)
{
    for (const function *one = functions; one < functions + COUNT_OF(functions); one++)
        if (strcmp(one->name, name) == 0)
            return call_with_parameters(c, one, given, keywords, count);
    const elementwise_rule *rule = find_elementwise(name, 0);
    if (!rule) {
        suggestion search = {.word = name};
        suggest_elementwise(&search);
        for (int i = 0; i < COUNT_OF(functions); i++)
            suggestion_consider(&search, functions[i].name);
        return refuse_term("there is no function '%.60s' (%s)", name,
                           suggestion_text(&search).text);
    }
    for (int k = 0; k < count; k++)
        if (keywords[k]) return refuse_term("%s has no parameter '%.60s'", name, keywords[k]);
    if (count != elementwise_operands(rule))
        return refuse_term("%s takes %s, not %d", name,
                           counted(elementwise_operands(rule), "argument").text, count);
    return apply_elementwise(c, rule, given);
}
