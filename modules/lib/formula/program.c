/* The group is first written out as steps, one for each node under each view of it. The operand
 * that needs the most slots is then computed first (Sethi and Ullman, 1970), and a step with
 * several users waits in a slot until the last of them. */
#include "formula/program.h"

enum { NO_STEP = -1, NOT_READY = -1, STEP_BUCKETS = 256 };

/* The rest are left for the operands of steps with one user. */
enum { MOST_SHARED_SLOTS = MOST_SLOTS - 10 };

typedef struct {
    node *node;
    view view;
    int inputs[MOST_INPUTS], count;
    int users, need, next_alike;
    operand held; /* its place is NOT_READY until it has been computed */
} program_step;

typedef struct {
    program *made;
    const bool *is_source;
    list steps, instructions, constants;
    int buckets[STEP_BUCKETS]; /* the latest step, plus 1 */
    list free_slots;           /* of int, below the program's count */
    bool is_roomy;
    node *crowded_out;
} compiler;

static program_step *step_at(const compiler *c, int index)
{
    return (program_step *)c->steps.items + index;
}
static bool is_ready(const compiler *c, int index)
{
    return step_at(c, index)->held.place != NOT_READY;
}

double opcode_cost(opcode of)
{
    if (of == POWER || of == MODULO || of == FLOOR_DIVIDE ||
        (of >= WHOLE_POWER && of <= WHOLE_FLOOR_DIVIDE))
        return 40;
    if ((of >= EXP && of <= TANH) || of == ARCTAN2 || of == HALF_POWER) return 12;
    return of == DIVIDE || of == SQUARE_ROOT ? 6 : of != SAME;
}

static int find_step(compiler *c, node *x, view how, bool may_be_source)
{
    if (x->kind == VIEW) return find_step(c, x->inputs[0], view_through(how, x->view), true);
    int *bucket = &c->buckets[x->id % STEP_BUCKETS];
    for (int at = *bucket - 1; at != NO_STEP; at = step_at(c, at)->next_alike) {
        program_step *one = step_at(c, at);
        if (one->node != x || !views_equal(one->view, how)) continue;
        one->users++;
        return at;
    }

    program_step made = {x, how, .users = 1, .held = {NOT_READY}};
    if (x->kind == CONSTANT || x->kind == UNKNOWN) {
        made.held = (operand){IN_CONSTANTS, (int32_t)(c->constants.count / STRIP)};
        for (int i = 0; i < STRIP; i++)
            LIST_APPEND(&c->constants, word, .integer = x->constant.integer);
    } else if (x->kind != ELEMENTWISE || (may_be_source && c->is_source && c->is_source[x->id])) {
        made.held = (operand){IN_ARRAY, (int32_t)c->made->sources.count};
        LIST_APPEND(&c->made->sources, program_source, x, how);
    } else {
        for (; made.count < MOST_INPUTS && x->inputs[made.count]; made.count++) {
            const int input = made.inputs[made.count] =
                find_step(c, x->inputs[made.count], how, true);
            if (failed()) return NO_STEP;
            const int need = step_at(c, input)->need;
            made.need = need && need == made.need ? need + 1 : (int)greatest(made.need, need);
        }
        made.need = (int)greatest(made.need, 1);
    }
    made.next_alike = *bucket - 1;
    program_step *added = list_extend(&c->steps, 1, sizeof *added);
    if (failed()) return NO_STEP;
    *added = made;
    return (*bucket = (int)c->steps.count) - 1;
}

static operand use(compiler *c, int index)
{
    program_step *one = step_at(c, index);
    if (!--one->users && one->held.place == IN_SLOT)
        LIST_APPEND(&c->free_slots, int, one->held.index);
    return one->held;
}

static bool was_just_stored(const compiler *c, operand one)
{
    if (!c->instructions.count) return false;
    const instruction *last = (instruction *)c->instructions.items + c->instructions.count - 1;
    return last->opcode == STORE && last->operands[0].place == one.place &&
           last->operands[0].index == one.index;
}

static void emit(compiler *c, opcode op, int first, int second)
{
    instruction made = {op};
    if (first != NO_STEP) made.operands[0] = use(c, first);
    if (second != NO_STEP) made.operands[1] = use(c, second);
    for (int k = 0; k < COUNT_OF(made.operands); k++) {
        operand *one = &made.operands[k];
        if (c->is_roomy || one->place != IN_ARRAY || one->index < READY_ARRAYS) continue;
        LIST_APPEND(&c->instructions, instruction, FETCH, {{IN_ARRAY, READY_ARRAYS + k}},
                    one->index);
        one->index = READY_ARRAYS + k;
    }
    if (op == SAME || (op == LOAD && was_just_stored(c, made.operands[0]))) return;
    LIST_APPEND(&c->instructions, instruction, made.opcode, {made.operands[0], made.operands[1]});
    c->made->cost += opcode_cost(op);
}

/* The lowest that is free. */
static int take_slot(compiler *c)
{
    int *all = c->free_slots.items, *lowest = all;
    if (!c->free_slots.count) return c->made->slots++;
    FOR_ALL(one, all, c->free_slots.count) lowest = *one < *lowest ? one : lowest;
    const int slot = *lowest;
    *lowest = all[--c->free_slots.count];
    return slot;
}

static void keep_in_slot(compiler *c, int index)
{
    program_step *one = step_at(c, index);
    const int slot = take_slot(c);
    const bool is_crowded = slot >= MOST_SLOTS - 1 || (one->users > 1 && slot >= MOST_SHARED_SLOTS);
    if (is_crowded && !c->crowded_out) c->crowded_out = one->node;
    one->held = (operand){IN_SLOT, slot};
    LIST_APPEND(&c->instructions, instruction, STORE, {one->held});
}

static void compute(compiler *c, int index);

static void use_accumulator(compiler *c, int index)
{
    if (step_at(c, index)->users > 1) keep_in_slot(c, index);
    use(c, index);
}

static void bring_to_accumulator(compiler *c, int index)
{
    if (is_ready(c, index)) return emit(c, LOAD, index, NO_STEP);
    compute(c, index);
    use_accumulator(c, index);
}

/* The instruction that does the same with its operands exchanged; SAME if there is none. */
static opcode exchanged(opcode of)
{
    static const opcode pairs[][2] = {{ADD, ADD},
                                      {MULTIPLY, MULTIPLY},
                                      {SUBTRACT, SUBTRACT_FROM},
                                      {DIVIDE, DIVIDE_INTO},
                                      {LESS, GREATER},
                                      {GREATER, LESS},
                                      {WHOLE_ADD, WHOLE_ADD},
                                      {WHOLE_MULTIPLY, WHOLE_MULTIPLY},
                                      {BOTH, BOTH},
                                      {EITHER, EITHER}};
    for (int i = 0; i < COUNT_OF(pairs); i++)
        if (pairs[i][0] == of) return pairs[i][1];
    return SAME;
}

static int need_of(const compiler *c, int index)
{
    return is_ready(c, index) ? 0 : step_at(c, index)->need;
}

static bool is_ready_product(const compiler *c, int index)
{
    const program_step *one = step_at(c, index);
    return !is_ready(c, index) && one->node->op == MULTIPLY && one->node->type == FLOAT64 &&
           one->users == 1 && is_ready(c, one->inputs[0]) && is_ready(c, one->inputs[1]);
}

/* The first input comes to the accumulator, and the others must be ready by then. */
static void operate(compiler *c, opcode op, const int inputs[MOST_INPUTS], int count)
{
    for (;;) {
        int neediest = count - 1;
        bool others_are_ready = true;
        for (int k = count - 1; k >= 0; k--) {
            if (need_of(c, inputs[k]) > need_of(c, inputs[neediest])) neediest = k;
            others_are_ready &= !k || is_ready(c, inputs[k]);
        }
        if (others_are_ready) break;
        compute(c, inputs[neediest]);
        if (count == 2 && neediest == 1 && exchanged(op) && is_ready(c, inputs[0])) {
            use_accumulator(c, inputs[1]);
            return emit(c, exchanged(op), inputs[0], NO_STEP);
        }
        keep_in_slot(c, inputs[neediest]);
    }
    bring_to_accumulator(c, inputs[0]);
    emit(c, op, count > 1 ? inputs[1] : NO_STEP, count > 2 ? inputs[2] : NO_STEP);
}

static bool needs_rounding(const node *x)
{
    const bool is_exact = x->op == NEGATE || x->op == ABSOLUTE || x->op == MINIMUM ||
                          x->op == MAXIMUM || x->op == CHOOSE || x->op == TRUTH_TO_REAL ||
                          (x->op >= FLOOR && x->op <= SIGN);
    return x->type == FLOAT32 && !is_exact;
}

static void compute(compiler *c, int index)
{
    const program_step own = *step_at(c, index);
    opcode op = own.node->op;
    int a = own.inputs[0], b = own.inputs[1];
    if (op == MULTIPLY && a == b) {
        step_at(c, a)->users--;
        operate(c, SQUARE, own.inputs, 1);
    } else if (own.count == 2) {
        const bool adds_first = op == ADD && is_ready_product(c, a) && !is_ready_product(c, b);
        if (adds_first ||
            (exchanged(op) && !is_ready_product(c, b) && need_of(c, a) != need_of(c, b) &&
             (is_ready(c, a) || (!is_ready(c, b) && need_of(c, a) > need_of(c, b)))))
            op = exchanged(op), a = own.inputs[1], b = own.inputs[0];
        const int *factors = step_at(c, b)->inputs;
        if ((op == ADD || op == SUBTRACT) && is_ready_product(c, b))
            operate(c, op == ADD ? ADD_PRODUCT : SUBTRACT_PRODUCT,
                    (int[]){a, factors[0], factors[1]}, 3);
        else
            operate(c, op, (int[]){a, b, NO_STEP}, 2);
    } else {
        operate(c, op, own.inputs, own.count);
    }
    if (needs_rounding(own.node)) emit(c, TO_FLOAT32, NO_STEP, NO_STEP);
}

static void finish(compiler *c)
{
    c->made->code =
        (bytecode){buffer_from_list(&c->instructions, sizeof(instruction)),
                   buffer_from_list(&c->constants, sizeof(word)), c->made->sources.count};
    list_free(&c->steps);
    list_free(&c->free_slots);
}

node *compile_program(program *made, node *root, bool reads_root, node *positions,
                      const bool *is_source)
{
    *made = (program){0};
    compiler c = {made, is_source};
    const view identity = broadcast_view(root->shape, root->shape);
    if (positions) find_step(&c, positions, identity, true);
    const int result = failed() ? NO_STEP : find_step(&c, root, identity, reads_root);
    if (!failed()) bring_to_accumulator(&c, result);
    finish(&c);
    return c.crowded_out;
}

static void store_outputs(compiler *c, const int *results, int count, opcode fold)
{
    for (int k = 0; k < count && !failed(); k++) {
        bring_to_accumulator(c, results[k]);
        const operand output = {IN_ARRAY, (int32_t)c->made->sources.count + k};
        if (fold != SAME) LIST_APPEND(&c->instructions, instruction, fold, {output});
        LIST_APPEND(&c->instructions, instruction, STORE, {output});
    }
    finish(c);
}

void compile_outputs(program *made, node *const *roots, int count)
{
    *made = (program){0};
    compiler c = {made, .is_roomy = true};
    SCOPED_MEMORY int *results = allocate(count, sizeof *results);
    for (int k = 0; k < count && !failed(); k++)
        results[k] = find_step(&c, roots[k], view_of_origin(), true);
    store_outputs(&c, results, count, SAME);
}

void compile_views(program *made, node *root, const view *views, int count, const bool *is_source,
                   opcode fold)
{
    *made = (program){0};
    compiler c = {made, is_source, .is_roomy = true};
    SCOPED_MEMORY int *results = allocate(count, sizeof *results);
    for (int k = 0; k < count && !failed(); k++) results[k] = find_step(&c, root, views[k], true);
    store_outputs(&c, results, count, fold);
}

void program_free(program *of)
{
    bytecode_free(&of->code);
    list_free(&of->sources);
}
