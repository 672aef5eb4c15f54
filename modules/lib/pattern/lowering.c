#include "pattern/lowering.h"

node *tap_node(node_graph *to, tap meaning, element_type type, shape sizes)
{
    node made = {TAP,
                 meaning.place,
                 type,
                 sizes,
                 {meaning.array},
                 .reduced = meaning.component,
                 .is_truth = meaning.array && meaning.array->is_truth};
    for (int axis = 0; axis < MOST_TAP_AXES; axis++) made.view.start[axis] = meaning.offsets[axis];
    return graph_add(to, made);
}

tap tap_of(const node *x)
{
    const int64_t *offsets = x->view.start;
    return (tap){x->inputs[0], (tap_place)x->op, {offsets[0], offsets[1], offsets[2]}, x->reduced};
}

void lowering_free(lowering *of)
{
    list_free(&of->dependences);
    list_free(&of->lowered);
    pool_free(&of->memory);
}

static node_graph *graph_of(lowering *in) { return &in->pattern->whole.graph; }

int dependence_of(lowering *in, const node *x)
{
    if (is_vague(x)) return 0;
    while (in->dependences.count <= x->id && !failed()) {
        const node *next = graph_node(graph_of(in), in->dependences.count);
        int bits = next->kind == TAP ? ON_TAPS : 0;
        FOR_ALL(one, in->state, in->state_count) bits |= next->input == one ? ON_STATE : 0;
        for (int k = 0; k < MOST_INPUTS; k++)
            if (next->inputs[k]) bits |= ((int *)in->dependences.items)[next->inputs[k]->id];
        LIST_APPEND(&in->dependences, int, bits);
    }
    return failed() ? 0 : ((int *)in->dependences.items)[x->id];
}

/* Where a node's lowered elements are remembered; NULL after a failure. */
static node **memory_of(lowering *in, const node *x, int64_t count)
{
    while (in->lowered.count <= x->id && !failed()) LIST_APPEND(&in->lowered, node **, NULL);
    if (failed()) return NULL;
    node ***place = (node ***)in->lowered.items + x->id;
    if (!*place) *place = (node **)pool_allocate(&in->memory, count, sizeof(node *));
    return *place;
}

static node *known_constant(lowering *in, const node *model, word found)
{
    return graph_add(graph_of(in),
                     (node){in->pattern->has_data ? CONSTANT : UNKNOWN, model->is_truth,
                            model->type, .constant = found, .is_truth = model->is_truth});
}

/* Every rank gets all of a short array that is the same for all items. */
static void lower_constants(lowering *in, node *x, node **made)
{
    const int64_t count = shape_count(x->shape);
    SCOPED_MEMORY word *found = allocate_zeroed(count, sizeof *found);
    if (in->pattern->has_data) {
        SCOPED(layout) everywhere = layout_of_copies(x->shape);
        SCOPED(buffer) room = {0};
        copy_to_host(found, pattern_words(in->pattern, x, &everywhere, &room),
                     count * sizeof *found);
    }
    for (int64_t i = 0; i < count && !failed(); i++) made[i] = known_constant(in, x, found[i]);
}

static node *lowered_operation(lowering *in, const node *x, int64_t index)
{
    node *inputs[MOST_INPUTS] = {0};
    for (int k = 0; k < MOST_INPUTS && x->inputs[k]; k++)
        inputs[k] = lowered_node(in, x->inputs[k], index);
    return elementwise_node(graph_of(in), x->op, x->type, inputs[0], inputs[1], inputs[2]);
}

static node *scalar_tap(lowering *in, tap meaning, const node *x)
{
    return tap_node(graph_of(in), meaning, x->type, (shape){0});
}

/* An operation on earlier values alone is done beforehand only if it costs more than a read. */
static node *of_whole_arrays(lowering *in, node *x)
{
    const bool is_for_items = shapes_equal(x->shape, in->items);
    if (x->kind == TAP) return scalar_tap(in, tap_of(x), x);
    if (x->kind == VIEW && node_count(x->inputs[0]) == 1) return lowered_node(in, x->inputs[0], 0);
    if (x->kind == ELEMENTWISE && is_for_items && (dependence_of(in, x) || opcode_cost(x->op) <= 1))
        return lowered_operation(in, x, 0);
    return scalar_tap(in, (tap){x, is_for_items ? AT_ITEM : AS_SINGLE}, x);
}

typedef struct {
    int64_t at[MOST_AXES];
} position;

static position position_of(shape sizes, int64_t flat)
{
    position made = {0};
    for (int64_t axis = sizes.axes - 1; axis >= 0; flat /= sizes.sizes[axis--])
        made.at[axis] = flat % sizes.sizes[axis];
    return made;
}

static node *element_of(lowering *in, node *x, position place)
{
    int64_t flat = 0;
    for (int axis = 0; axis < x->shape.axes; axis++)
        flat = flat * x->shape.sizes[axis] + place.at[axis];
    return lowered_node(in, x, flat);
}

static node *refuse_node(const char *what)
{
    fail(BAD_INPUT, "%s is not possible on what differs from item to item", what);
    return vague_node();
}

static node *folded_elements(lowering *in, const node *x, position place)
{
    static const opcode combining[] = {[SUM] = ADD,
                                       [LEAST] = MINIMUM,
                                       [GREATEST] = MAXIMUM,
                                       [WHOLE_SUM] = WHOLE_ADD,
                                       [WHOLE_LEAST] = WHOLE_MINIMUM,
                                       [WHOLE_GREATEST] = WHOLE_MAXIMUM};
    if (finds_place(x->op)) return refuse_node("argmin or argmax");
    shape folded = x->inputs[0]->shape;
    for (int axis = 0; axis < folded.axes; axis++)
        if (!(x->reduced >> axis & 1)) folded.sizes[axis] = 1;
    node *total = NULL;
    for (int64_t i = 0; i < shape_count(folded) && !failed(); i++) {
        position one = position_of(folded, i);
        for (int axis = 0; axis < MOST_AXES; axis++) one.at[axis] += place.at[axis];
        node *next = cast_node(graph_of(in), element_of(in, x->inputs[0], one), x->type);
        total = total ? elementwise_node(graph_of(in), combining[x->op], x->type, total, next, NULL)
                      : next;
    }
    return total;
}

static node *product_element(lowering *in, const node *x, position place)
{
    node *total = NULL;
    for (int64_t k = 0; k < x->inputs[0]->shape.sizes[1] && !failed(); k++) {
        node *left = element_of(in, x->inputs[0], (position){{place.at[0], k}}),
             *right = element_of(in, x->inputs[1], (position){{k, place.at[1]}});
        node *next = elementwise_node(graph_of(in), MULTIPLY, x->type, left, right, NULL);
        total = total ? elementwise_node(graph_of(in), ADD, x->type, total, next, NULL) : next;
    }
    return total;
}

static node *of_one_item(lowering *in, node *x, int64_t index)
{
    position place = position_of(x->shape, index), seen = {0};
    switch (x->kind) {
    case TAP: {
        tap meaning = tap_of(x);
        meaning.component = index;
        return scalar_tap(in, meaning, x);
    }
    case ELEMENTWISE: return lowered_operation(in, x, index);
    case RESHAPED: return lowered_node(in, x->inputs[0], index);
    case REDUCTION: return folded_elements(in, x, place);
    case PRODUCT: return product_element(in, x, place);
    case VIEW:
        for (int axis = 0; axis < x->inputs[0]->shape.axes; axis++)
            seen.at[axis] =
                x->view.start[axis] + (x->view.axis[axis] == NO_AXIS
                                           ? 0
                                           : x->view.step[axis] * place.at[x->view.axis[axis]]);
        return element_of(in, x->inputs[0], seen);
    case JOINED: {
        const int64_t first = x->inputs[0]->shape.sizes[x->op];
        const bool is_second = place.at[x->op] >= first;
        place.at[x->op] -= is_second ? first : 0;
        return element_of(in, x->inputs[is_second], place);
    }
    default: return refuse_node("an index other than i and j, or a sparse operation,");
    }
}

node *lowered_node(lowering *in, node *x, int64_t index)
{
    if (failed() || is_vague(x)) return vague_node();
    if (x->kind == CONSTANT || x->kind == UNKNOWN) return x;
    const int64_t count = in->items.axes ? 1 : shape_count(x->shape);
    if (count > LONGEST_ITEM_VECTOR) {
        fail(BAD_INPUT,
             "an item's vector may have %d elements, not %s; is an index such as [i] missing?",
             LONGEST_ITEM_VECTOR, shape_text(x->shape).text);
        return vague_node();
    }
    node **known = memory_of(in, x, count);
    if (!known) return vague_node();
    if (known[index]) return known[index];
    if (x->kind != VIEW && !dependence_of(in, x) && shape_count(x->shape) == count)
        lower_constants(in, x, known);
    else
        known[index] = in->items.axes ? of_whole_arrays(in, x) : of_one_item(in, x, index);
    return failed() ? vague_node() : known[index];
}
