#include "formula/checker.h"

#include "formula/elementwise.h"
#include "formula/functions.h"
#include "formula/indexing.h"
#include "formula/products.h"
#include "ranks/log.h"

#include <math.h>
#include <string.h>

typedef struct {
    checked_formula *made;
    checker *checker;
    formula *source;
    bool is_placed; /* the failure */
} walk;

static bool has_label(const axis_label *of) { return of->name || of->coordinates; }

term term_of_value(checker *c, value *of)
{
    if (of->kind == RECORD)
        return refuse_term("a formula takes arrays and matrices, not a %s", of->record.type);
    if ((of->kind != DENSE && of->kind != SPARSE) || !value_has_shape(of)) return vague_term();
    if (of->kind == SPARSE) {
        enum { USUAL_ROW = 10 };
        const sparse *matrix = &of->sparse;
        const double entries =
            matrix->planned_entries ? matrix->planned_entries : USUAL_ROW * (double)matrix->rows;
        return array_term(graph_add(c->graph, (node){INPUT,
                                                     0,
                                                     FLOAT64,
                                                     {2, {matrix->rows, matrix->columns}},
                                                     .input = of,
                                                     .is_sparse = true,
                                                     .entries = entries}));
    }
    const dense *array = &of->dense;
    term made =
        array_term(graph_add(c->graph, (node){INPUT, 0, array->type, array->shape, .input = of}));
    if (has_attribute(&array->labels.about, CATEGORIES)) made.categories = &array->labels.about;
    if (array->has_fill) {
        const term fill = array_term(
            cast_node(c->graph, constant_node(c->graph, real_of(array->fill)), array->type));
        made.missing =
            (isnan(array->fill) ? apply_unary(c, "isnan", made) : apply_binary(c, "==", made, fill))
                .node;
        made.fill = array->fill;
    }
    for (int axis = 0; axis < array->shape.axes; axis++)
        if (has_label(&array->labels.axes[axis]))
            made.axes[axis] = (axis_origin){&array->labels.axes[axis], 0, 1};
    return made;
}

static term item_of_attribute(checker *c, const attribute *of, int64_t i)
{
    const number found = of->type == ATTRIBUTE_REAL ? real_of(((const double *)of->data)[i])
                         : of->type == ATTRIBUTE_BOOLEAN
                             ? integer_of(((const bool *)of->data)[i])
                             : integer_of(((const int64_t *)of->data)[i]);
    return literal(c, found);
}

static term term_of_attribute(checker *c, const attribute *of)
{
    if (of->type == ATTRIBUTE_TEXT)
        return (term){TEXT_TERM, .text = pool_text(&c->scratch, of->data, strlen(of->data))};
    if (of->length == SCALAR) return item_of_attribute(c, of, 0);
    const term made = {TUPLE_TERM, .items = new_terms(c, (int)of->length), (int)of->length};
    for (int k = 0; made.items && k < made.count; k++) made.items[k] = item_of_attribute(c, of, k);
    return failed() ? vague_term() : made;
}

static term term_to_come(checker *c, const binding *of)
{
    c->depends_on_data = true;
    if (c->compute)
        return refuse_term("'%s' has not set its attribute '%s'", of->name, of->attribute);
    if (of->type == FACT_TEXT) return (term){TEXT_TERM};
    const value *model = of->type == FACT_OF_RESULT ? of->value : NULL;
    if (of->type == FACT_LIST || (model && !value_has_shape(model))) return vague_term();
    if (model && (model->kind != DENSE || shape_count(model->dense.shape) != 1))
        return refuse_term("'%s' has no attribute '%s', since its result is %s", of->name,
                           of->attribute, value_text(model).text);
    const bool is_whole = model ? model->dense.type == INT64 : of->type == FACT_INTEGER;
    return weak_term(graph_add(c->graph, (node){UNKNOWN, .type = is_whole ? INT64 : FLOAT64}));
}

static term term_of_binding(checker *c, const binding *of)
{
    if (of->holder) {
        const attribute *found = attribute_named(of->holder, of->attribute);
        return found ? term_of_attribute(c, found) : term_to_come(c, of);
    }
    if (of->value) return term_of_value(c, of->value);
    number constant;
    if (formula_constant(of->name, &constant, NULL)) return literal(c, constant);
    return refuse_term("the name '%s' is unknown", of->name);
}

static term member_of(checker *c, term x, const char *name)
{
    if (strcmp(name, "T") == 0) return transposed_term(c, x);
    const bool is_size = strcmp(name, "size") == 0;
    if (!is_size && strcmp(name, "shape") != 0)
        return refuse_term("an array has .T, .shape and .size, but no .%.60s", name);
    x = as_array(c, x, name);
    const shape sizes = x.node->shape;
    const term made = {TUPLE_TERM, .items = new_terms(c, (int)sizes.axes), (int)sizes.axes};
    if (failed() || is_vague(x.node)) return vague_term();
    if (is_size) return literal(c, integer_of(shape_count(sizes)));
    for (int axis = 0; axis < sizes.axes; axis++)
        made.items[axis] = literal(c, integer_of(sizes.sizes[axis]));
    return made;
}

static bool is_single(term x)
{
    return x.kind == ARRAY_TERM && !x.node->is_sparse && node_count(x.node) == 1;
}

static term as_truth(term x, const char *word, const char *sign)
{
    return is_single(x) ? x
                        : refuse_term("'%s' takes single values, not %s; %s works on each element",
                                      word, term_text(x).text, sign);
}

/* One that is no category is compared as a code that no element has. */
static term code_of(checker *c, const attributes *about, const char *text)
{
    const attribute *categories = attribute_named(about, CATEGORIES);
    c->depends_on_data = true;
    if (!c->compute || !text || !categories)
        return weak_term(graph_add(c->graph, (node){UNKNOWN, .type = INT64}));
    const int64_t count = categories->type == ATTRIBUTE_TEXTS ? categories->length
                                                              : categories->type == ATTRIBUTE_TEXT;
    suggestion search = {.word = text};
    const char *one = categories->data;
    for (int64_t code = 0; code < count; code++, one += strlen(one) + 1) {
        if (strcmp(one, text) == 0) return literal(c, integer_of(code));
        suggestion_consider(&search, one);
    }
    warn("no element stands for the text '%.200s' (%s)", text, suggestion_text(&search).text);
    return literal(c, integer_of(count));
}

static term compared_texts(checker *c, const char *sign, term a, term b)
{
    const bool is_equality = strcmp(sign, "==") == 0;
    if ((a.kind == ARRAY_TERM && is_vague(a.node)) || (b.kind == ARRAY_TERM && is_vague(b.node)))
        return vague_term();
    const term codes = a.kind == TEXT_TERM ? b : a;
    if ((a.kind != b.kind && !codes.categories) || (!is_equality && strcmp(sign, "!=") != 0))
        return refuse_term(
            "a text can only be compared with a text or a table's text column, by == or !=");
    if (codes.categories)
        return apply_binary(c, sign, codes,
                            code_of(c, codes.categories, a.kind == TEXT_TERM ? a.text : b.text));
    node *differ = a.text && b.text
                       ? constant_node(c->graph, integer_of(strcmp(a.text, b.text) != 0))
                       : graph_add(c->graph, (node){UNKNOWN, .type = INT64});
    return apply_binary(c, sign, weak_term(differ), literal(c, integer_of(0)));
}

static term combined(checker *c, const char *sign, term a, term b)
{
    if (strcmp(sign, "@") == 0) return product_term(c, a, b);
    if (!name_length(sign))
        return apply_binary(c, sign[1] == '=' ? (char[]){*sign, '\0'} : sign, a, b);
    const char *each = strcmp(sign, "and") == 0 ? "&" : "|";
    return apply_binary(c, each, as_truth(a, sign, each), as_truth(b, sign, each));
}

/* Ends a written operation. */
static term settled(walk *w, int offset, term found)
{
    w->checker->graph->operation++;
    if (failed() && !w->is_placed) w->source->fault = offset;
    w->is_placed = failed();
    if (found.kind != ARRAY_TERM) return failed() ? vague_term() : found;
    if (failed() || is_vague(found.node)) return vague_term();
    node *x = found.node;
    if (x->kind == VIEW || x->kind == RESHAPED) x = x->inputs[0];
    (x->kind == VIEW           ? x->inputs[0]
     : x->kind == WITH_ENTRIES ? x->inputs[1]
                               : x)
        ->is_written = true;
    return found;
}

static term term_of(walk *w, const syntax *of);

static term terms_of(walk *w, const syntax *first, term_kind kind)
{
    term made = {kind};
    for (const syntax *one = first; one; one = one->next) made.count++;
    term *item = made.items = new_terms(w->checker, made.count);
    for (const syntax *one = first; one && !failed(); one = one->next) *item++ = term_of(w, one);
    return made;
}

static term call_of(walk *w, const syntax *of)
{
    const term given = terms_of(w, of->first, TUPLE_TERM);
    SCOPED_MEMORY const char **keywords = (const char **)allocate(given.count, sizeof(char *));
    if (failed()) return vague_term();
    int k = 0;
    for (const syntax *one = of->first; one; one = one->next)
        keywords[k++] = one->kind == KEYWORD ? one->word : NULL;
    return call_function(w->checker, of->word, given.items, keywords, given.count);
}

static term chain_of(walk *w, const syntax *of)
{
    term found = term_of(w, of->first);
    for (const syntax *one = of->first->next; one && !failed(); one = one->next) {
        const term right = term_of(w, one);
        found =
            settled(w, one->joint->offset, combined(w->checker, one->joint->word, found, right));
    }
    return found;
}

static term comparison_of(walk *w, const syntax *of)
{
    checker *c = w->checker;
    term left = term_of(w, of->first), all = {0};
    for (const syntax *one = of->first->next; one && !failed(); one = one->next) {
        const term right = term_of(w, one);
        const char *sign = one->joint->word;
        const bool has_text = left.kind == TEXT_TERM || right.kind == TEXT_TERM;
        const term found =
            has_text ? compared_texts(c, sign, left, right) : apply_binary(c, sign, left, right);
        if ((has_text && left.kind == right.kind) || (is_single(left) && is_single(right)))
            LIST_APPEND(&w->made->witnesses, witness, {left, right}, sign);
        all = settled(w, one->joint->offset, all.kind ? apply_binary(c, "&", all, found) : found);
        left = right;
    }
    return all;
}

static term named_term(walk *w, const syntax *of)
{
    dialect *local = w->made->dialect;
    const binding *outer =
        of->kind == OUTER_NAME ? (binding *)w->source->bindings.items + of->index : NULL;
    term found = local && local->name && (!outer || outer->is_local)
                     ? local->name(local, w->checker, of->word, !outer)
                     : (term){0};
    if (found.kind) return found;
    if (!outer) return w->made->own[of->index];
    const term usual = term_of_binding(w->checker, outer);
    if (local && local->earlier_value && usual.kind == ARRAY_TERM && !is_vague(usual.node))
        found = local->earlier_value(local, w->checker, usual);
    return found.kind ? found : usual;
}

static term indexed_term(walk *w, const syntax *of)
{
    dialect *local = w->made->dialect;
    const term all = terms_of(w, of->first, TUPLE_TERM);
    if (failed()) return all;
    const term found = local && local->subscript ? local->subscript(local, w->checker, *all.items,
                                                                    all.items + 1, all.count - 1)
                                                 : (term){0};
    return found.kind ? found
                      : subscript_term(w->checker, *all.items, all.items + 1, all.count - 1);
}

static term unsettled_term_of(walk *w, const syntax *of)
{
    checker *c = w->checker;
    const binding *bindings = w->source->bindings.items;
    dialect *local = w->made->dialect;
    const term given = local && local->part ? local->part(local, of) : (term){0};
    if (given.kind) return given;
    switch (of->kind) {
    case LOOP: return refuse_term("only a sketch has loops; the operation `loop` repeats steps");
    case NUMBER_SYNTAX: return literal(c, of->number);
    case TEXT_SYNTAX: return (term){TEXT_TERM, .text = of->word};
    case NONE_SYNTAX: return (term){NONE_TERM};
    case OWN_NAME:
    case OUTER_NAME: return named_term(w, of);
    case MEMBER: {
        const term object = term_of(w, of->first);
        const bool is_taken =
            of->first->kind == OUTER_NAME && bindings[of->first->index].takes_member;
        return is_taken ? object : member_of(c, object, of->word);
    }
    case CALL: return call_of(w, of);
    case SUBSCRIPT: return indexed_term(w, of);
    case SLICE: return terms_of(w, of->first, SLICE_TERM);
    case TUPLE: return terms_of(w, of->first, TUPLE_TERM);
    case PREFIXED: {
        const term x = term_of(w, of->first);
        return name_length(of->word) ? apply_unary(c, "~", as_truth(x, of->word, "~"))
                                     : apply_unary(c, of->word, x);
    }
    case CHAIN: return chain_of(w, of);
    case COMPARISON: return comparison_of(w, of);
    default: return term_of(w, of->first);
    }
}

static term term_of(walk *w, const syntax *of)
{
    return settled(w, of->offset, unsettled_term_of(w, of));
}

bool check_formula(checked_formula *made, formula *source)
{
    walk w = {made, &made->checker, source};
    made->own = new_terms(w.checker, (int)source->own_names.count);
    for (const syntax *one = source->statements; one && !failed(); one = one->next) {
        made->result = term_of(&w, one);
        if (one->word) made->own[one->index] = made->result;
        if (!one->next)
            made->result = settled(&w, one->offset, as_array(w.checker, made->result, "a result"));
    }
    return !failed();
}

term check_expression(checked_formula *made, formula *source, const syntax *of)
{
    walk w = {made, &made->checker, source};
    return term_of(&w, of);
}

void checked_formula_free(checked_formula *of)
{
    pool_free(&of->checker.scratch);
    list_free(&of->witnesses);
    *of = (checked_formula){0};
}

void describe_bindings(const formula *of, list *bytes)
{
    append_text(bytes, (const char *)&of->serial, sizeof of->serial);
    FOR_ITEMS(const binding, one, &of->bindings) {
        if (one->holder) describe_attribute(attribute_named(one->holder, one->attribute), bytes);
        if (!one->value) continue;
        const dense *array = &one->value->dense;
        const sparse *matrix = &one->value->sparse;
        const double facts[] = {one->value->kind,       array->type,
                                array->has_fill,        array->fill,
                                (double)matrix->rows,   (double)matrix->columns,
                                matrix->planned_entries};
        append_text(bytes, (const char *)&one->value, sizeof(value *));
        append_text(bytes, (const char *)facts, sizeof facts);
        append_text(bytes, (const char *)&array->shape, sizeof array->shape);
        for (int axis = 0; axis < MOST_AXES; axis++)
            append_text(bytes, has_label(&array->labels.axes[axis]) ? "y" : "n", 1);
    }
}

labels labels_of_term(const term *of)
{
    labels made = {0};
    for (int axis = 0; axis < of->node->shape.axes; axis++) {
        const axis_origin from = of->axes[axis];
        if (from.label)
            made.axes[axis] = axis_label_of_nodes(from.label, from.start, from.step, INT64_MAX,
                                                  of->node->shape.sizes[axis]);
    }
    return made;
}
