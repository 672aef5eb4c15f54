#include "patterns/edge_formula.h"

#include "formula/indexing.h"

#include <string.h>

static bool is_built_in(const char *name) { return strchr("ijw", *name) && !name[1]; }

/* AS_SINGLE if it has no index, and AT_EDGE for one that is neither i nor j. */
static tap_place place_of_name(const char *name)
{
    const char *index = strchr(name, '[');
    return !index                      ? AS_SINGLE
           : strcmp(index, "[i]") == 0 ? AT_ITEM
           : strcmp(index, "[j]") == 0 ? AT_COLUMN
                                       : AT_EDGE;
}

static bool is_contribution(const binding *name)
{
    return name->is_accumulator && !is_built_in(name->name) && place_of_name(name->name) != AT_EDGE;
}

bool is_edge_name(const binding *name) { return is_built_in(name->name) || is_contribution(name); }

static int find_sum(const list *sums, const char *name)
{
    const phrase stem = phrase_of("%.*s", (int)name_length(name), name);
    for (int k = 0; k < sums->count; k++)
        if (strcmp(((const edge_sum *)sums->items)[k].name, stem.text) == 0) return k;
    return -1;
}

static const char *word_at(const formula *source, int offset)
{
    const token *one = source->tokens.tokens.items;
    while (one->offset != offset) one++;
    return one->word;
}

list sums_of_formula(const formula *source)
{
    list made = {0};
    FOR_ITEMS(const binding, one, &source->bindings)
        if (is_contribution(one) && find_sum(&made, one->name) < 0)
            LIST_APPEND(&made, edge_sum, word_at(source, one->offset),
                        place_of_name(one->name) == AS_SINGLE);
    return made;
}

static node *positions_of(const edge_formula *of, checker *c)
{
    return graph_add(c->graph, (node){POSITIONS, .type = INT64, {1, {of->nodes}}});
}

static term term_of_name(dialect *self, checker *c, const char *name, bool is_own)
{
    if (is_own) return (term){0};
    if (!is_built_in(name)) return literal(c, integer_of(0));
    if (*name == 'w')
        return array_term(tap_node(c->graph, (tap){.place = AT_EDGE}, FLOAT64, (shape){0}));
    return array_term(tap_node(
        c->graph, (tap){positions_of((edge_formula *)self, c), *name == 'i' ? AT_ITEM : AT_COLUMN},
        INT64, (shape){0}));
}

/* A step's single value has the shape [1], which would make vectors of the sums. */
static term complete_value(dialect *self, checker *c, term x)
{
    x = without_missing(c, x, "edges");
    const bool is_single =
        !x.node->is_sparse && node_count(x.node) == 1 && ((edge_formula *)self)->nodes > 1;
    return is_single ? reshaped_term(c, x, (shape){0}) : x;
}

/* The leading axes of a field on a grid count together, as they do in S @ u. */
static term row_term(dialect *self, checker *c, term x, const term *indices, int count)
{
    const edge_formula *of = (edge_formula *)self;
    const node *index = count && indices->kind == ARRAY_TERM ? indices->node : NULL;
    if (!index || index->kind != TAP || index->inputs[0] != positions_of(of, c)) return (term){0};
    x = as_dense(c, x, "[i] or [j]");
    if (is_vague(x.node)) return x;
    const shape sizes = x.node->shape;
    int64_t rows = 1, used = 0;
    while (used < sizes.axes && (!used || rows < of->nodes)) rows *= sizes.sizes[used++];
    if (!used || rows != of->nodes)
        return refuse_term("i and j count the graph's %s, but this is %s",
                           counted(of->nodes, "node").text, term_text(x).text);
    const shape row = shape_of(sizes.axes - used, sizes.sizes + used);
    shape whole = {row.axes + 1, {rows}};
    for (int axis = 0; axis < row.axes; axis++) whole.sizes[axis + 1] = row.sizes[axis];
    const term found = array_term(
        tap_node(c->graph, (tap){reshaped_node(c->graph, x.node, whole), (tap_place)index->op},
                 x.node->type, row));
    return count > 1 ? subscript_term(c, found, indices + 1, count - 1) : found;
}

static node *added_node(edge_formula *of, const formula *source, const binding *name)
{
    checked_formula *checked = of->pattern.checked;
    return as_dense(&checked->checker, checked->own[formula_own_name(source, name->name)], "a sum")
        .node;
}

static void shape_sums(edge_formula *of, const formula *source)
{
    of->is_settled = true;
    FOR_ITEMS(const binding, one, &source->bindings) {
        if (!is_contribution(one) || failed()) continue;
        const contribution made = {find_sum(&of->sums, one->name), place_of_name(one->name)};
        edge_sum *sum = (edge_sum *)of->sums.items + made.sum;
        const node *x = added_node(of, source, one);
        of->is_settled &= !is_vague(x);
        common_shape(sum->row, x->shape, &sum->row);
        if (sum->is_total != (made.place == AS_SINGLE))
            fail(BAD_INPUT, "'%s' is added to both with an index and without", sum->name);
        if (sum->row.axes == MOST_AXES || shape_count(sum->row) > LONGEST_ITEM_VECTOR)
            fail(BAD_INPUT,
                 "an edge would add %s elements to '%s'; is an index such as [i] missing?",
                 shape_text(sum->row).text, sum->name);
        LIST_APPEND(&of->contributions, contribution, made.sum, made.place, 1);
    }
}

/* Of 0 + x and 0 - x, so that force[i] and force[j] can share their terms. */
static node *added_term(node *x, double *sign)
{
    const bool has_two = x->kind == ELEMENTWISE && (x->op == ADD || x->op == SUBTRACT);
    const node *first = has_two ? viewed_node(x->inputs[0], &(view){0}) : NULL;
    if (!first || first->kind != CONSTANT || first->constant.real != 0) return x;
    *sign = x->op == ADD ? 1 : -1;
    return x->inputs[1];
}

static void lower_contributions(edge_formula *of, const formula *source, int64_t edges)
{
    node_graph *graph = &of->pattern.whole.graph;
    SCOPED(lowering) low = {&of->pattern};
    SCOPED(list) roots = {0};
    SCOPED(list) widths = {0};
    FOR_ITEMS(const binding, one, &source->bindings) {
        if (!is_contribution(one) || failed()) continue;
        const shape row = ((edge_sum *)of->sums.items)[find_sum(&of->sums, one->name)].row;
        contribution *own = (contribution *)of->contributions.items + widths.count;
        node *x = added_term(added_node(of, source, one), &own->sign);
        x = cast_node(graph, broadcast_node(graph, x, row), FLOAT64);
        for (int64_t k = 0; k < shape_count(row); k++) {
            node *root = lowered_node(&low, x, k);
            LIST_APPEND(&roots, node *, root);
        }
        LIST_APPEND(&widths, int64_t, shape_count(row));
    }
    build_item_program(&of->program, &roots, widths.items, (int)widths.count, edges);
    FOR_ITEMS(const tap, read, &of->program.inputs)
        if (read->array && dependence_of(&low, read->array))
            fail(BAD_INPUT,
                 "[i] and [j] work on earlier values, not on what differs from edge to edge");
}

bool compile_edge_formula(edge_formula *made, step *self, int key, int64_t nodes, int64_t edges,
                          bool has_data)
{
    formula *source = self->arguments[key].formula;
    *made = (edge_formula){
        {term_of_name, complete_value, row_term}, .nodes = nodes, sums_of_formula(source)};
    pattern_begin(&made->pattern, self, has_data);
    source->fault = 0;
    if (!made->sums.count)
        fail(BAD_INPUT, "the formula adds to nothing; write such as force[i] += f, or energy += e");
    if (pattern_check(&made->pattern, source, key, &made->dialect)) shape_sums(made, source);
    if (!failed() && made->is_settled) lower_contributions(made, source, edges);
    return pattern_blame(&made->pattern, key);
}

void edge_formula_free(edge_formula *of)
{
    item_program_free(&of->program);
    pattern_free(&of->pattern);
    list_free(&of->sums);
    list_free(&of->contributions);
}
