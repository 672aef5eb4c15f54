#include "patterns/vertex_rules.h"

#include "formula/indexing.h"

#include <string.h>

static const char *const state_names[] = {"value", "message", "degree"};

bool is_vertex_name(int rule, const char *name)
{
    static const char *const seen[VERTEX_RULES][6] = {{"n", "i", "degree"},
                                                      {"n", "i", "degree", "value", "w"},
                                                      {"n", "i", "degree", "value", "message"}};
    for (const char *const *one = seen[rule]; *one; one++)
        if (strcmp(*one, name) == 0) return true;
    return false;
}

static shape all_vertices(const vertex_rules *of) { return shape_of(1, &of->vertices); }

/* Only the built-in programs have `source` and `damping`. */
static term term_of_name(dialect *self, checker *c, const char *name, bool is_own)
{
    vertex_rules *of = (vertex_rules *)self;
    if (is_own) return (term){0};
    for (int k = 0; k < VERTEX_STATES; k++)
        if (strcmp(name, state_names[k]) == 0) return term_of_value(c, &of->states[k]);
    if (strcmp(name, "n") == 0) return literal(c, integer_of(of->vertices));
    if (strcmp(name, "source") == 0) return literal(c, integer_of(of->source));
    if (strcmp(name, "damping") == 0) return literal(c, real_of(of->damping));
    return array_term(
        *name == 'w' ? tap_node(c->graph, (tap){.place = AT_EDGE}, FLOAT64, all_vertices(of))
                     : graph_add(c->graph, (node){POSITIONS, .type = INT64, all_vertices(of)}));
}

static term value_by_vertex(dialect *self, checker *c, term x)
{
    const vertex_rules *of = (vertex_rules *)self;
    x = without_missing(c, x, "a vertex program");
    const bool fits = !x.node->is_sparse && shape_count(x.node->shape) == of->vertices;
    return fits ? reshaped_term(c, x, all_vertices(of)) : x;
}

/* x[i] is x, which needs no look-up. */
static term own_element(dialect *self, checker *c, term x, const term *indices, int count)
{
    const shape all = all_vertices((vertex_rules *)self);
    (void)c;
    const bool is_plain = count == 1 && indices->kind == ARRAY_TERM &&
                          indices->node->kind == POSITIONS &&
                          shapes_equal(indices->node->shape, all) && x.kind == ARRAY_TERM &&
                          shapes_equal(x.node->shape, all);
    return is_plain ? x : (term){0};
}

static node *checked_rule(vertex_rules *of, int rule)
{
    node_graph *graph = &of->pattern.whole.graph;
    checked_formula *checked =
        pattern_check(&of->pattern, of->formulas[rule], of->keys[rule], &of->dialect);
    node *x = checked ? as_dense(&checked->checker, checked->result, "a vertex program").node
                      : vague_node();
    if (!is_vague(x) && node_count(x) == 1) x = reshaped_node(graph, x, (shape){0});
    if (x->shape.axes && !shapes_equal(x->shape, all_vertices(of)))
        fail(BAD_INPUT, "it must give a number for each of the %ld vertices, not %s", of->vertices,
             shape_text(x->shape).text);
    return pattern_blame(&of->pattern, of->keys[rule])
               ? broadcast_node(graph, cast_node(graph, x, FLOAT64), all_vertices(of))
               : vague_node();
}

static bool changes_globally(vertex_rules *of, const node *array)
{
    const int dependence = array ? dependence_of(&of->lowering, array) : 0;
    if (dependence & ON_TAPS)
        fail(BAD_INPUT, "w is one edge's, so it cannot be reduced or indexed");
    return dependence && array->kind != INPUT;
}

static node *build_rule(vertex_rules *of, vertex_rule *made, node *x, int64_t most_items)
{
    node *root = lowered_node(&of->lowering, x, 0);
    build_item_program(&made->code, &(list){(void *)&root, 1}, &(int64_t){1}, 1, most_items);
    FOR_ITEMS(const tap, read, &made->code.inputs) {
        made->is_global |= changes_globally(of, read->array);
        of->reads_weights |= read->place == AT_EDGE;
        LIST_APPEND(&made->rooms, buffer, 0);
    }
    FOR_ITEMS(node *const, single, &made->code.singles)
        made->is_global |= changes_globally(of, *single);
    return root;
}

static bool reads_state(const vertex_rules *of, const node *x, int state)
{
    return x->kind == TAP && x->inputs[0] && x->inputs[0]->input == &of->states[state];
}

static bool is_combiner(const vertex_rules *of, const node *x)
{
    if (of->combine == SUM || x->kind != ELEMENTWISE ||
        x->op != (of->combine == LEAST ? MINIMUM : MAXIMUM))
        return false;
    const bool is_turned = reads_state(of, x->inputs[1], VALUE_STATE);
    return reads_state(of, x->inputs[is_turned], VALUE_STATE) &&
           reads_state(of, x->inputs[!is_turned], MESSAGE_STATE);
}

/* Of a message such as value + w, the sender's part. */
static node *unweighed(vertex_rules *of, node *message)
{
    const opcode op = message->op;
    if (of->combine == SUM || message->kind != ELEMENTWISE || message->type != FLOAT64 ||
        (op != ADD && op != MULTIPLY && op != MINIMUM && op != MAXIMUM))
        return message;
    for (int k = 0; k < 2; k++) {
        if (message->inputs[k]->kind != TAP ||
            dependence_of(&of->lowering, message->inputs[!k]) & ON_TAPS)
            continue;
        of->weighing = op;
        return message->inputs[!k];
    }
    return message;
}

bool compile_rules(vertex_rules *of, step *self, int64_t most_edges, bool has_data)
{
    of->dialect = (dialect){term_of_name, value_by_vertex, own_element};
    pattern_begin(&of->pattern, self, has_data);
    of->lowering = (lowering){&of->pattern, all_vertices(of), of->states, DEGREE_STATE};
    node *roots[VERTEX_RULES];
    for (int rule = 0; rule < VERTEX_RULES; rule++) {
        roots[rule] = checked_rule(of, rule);
        if (is_vague(roots[rule])) return false;
    }
    of->start = roots[START_RULE];
    build_rule(of, &of->message, unweighed(of, roots[MESSAGE_RULE]),
               greatest(most_edges, of->vertices));
    if (!pattern_blame(&of->pattern, of->keys[MESSAGE_RULE])) return false;
    of->absorbs = is_combiner(of, build_rule(of, &of->update, roots[UPDATE_RULE], of->vertices));
    return pattern_blame(&of->pattern, of->keys[UPDATE_RULE]);
}

static void vertex_rule_free(vertex_rule *of)
{
    item_program_free(&of->code);
    FOR_ITEMS(buffer, room, &of->rooms) buffer_free(room);
    list_free(&of->rooms);
}

void vertex_rules_free(vertex_rules *of)
{
    vertex_rule_free(&of->message);
    vertex_rule_free(&of->update);
    lowering_free(&of->lowering);
    pattern_free(&of->pattern);
    FOR_ALL(state, of->states, VERTEX_STATES) value_free(state);
}

void refresh_rule(vertex_rules *of, vertex_rule *rule)
{
    SCOPED(layout) flat = flat_layout(all_vertices(of));
    for (int64_t k = 0; k < rule->code.inputs.count && all_ok(); k++) {
        node *array = input_meaning(&rule->code, k).array;
        item_column *column = input_column(&rule->code, k);
        if (array && (!column->rows || changes_globally(of, array)))
            column->rows =
                (word *)pattern_words(&of->pattern, array, &flat, (buffer *)rule->rooms.items + k);
    }
    for (int64_t k = 0; k < rule->code.singles.count && all_ok(); k++)
        set_single(
            &rule->code, k,
            calculation_number(&of->pattern.whole, ((node **)rule->code.singles.items)[k]).as);
}

void apply_rule(vertex_rule *rule, const int32_t *vertices, const double *weights, int64_t count,
                double *results)
{
    if (failed()) return;
    for (int64_t k = 0; k < rule->code.inputs.count; k++) {
        item_column *column = input_column(&rule->code, k);
        if (input_meaning(&rule->code, k).place == AT_EDGE)
            column->rows = (word *)weights;
        else
            column->index = vertices;
    }
    output_column(&rule->code, 0)->rows = (word *)results;
    run_items(&rule->code, count);
}
