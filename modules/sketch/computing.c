#include "sketch/computing.h"

#include "sketch/statements.h"
#include "sketch/transfers.h"

typedef struct {
    int32_t event;
    term term;
} known_term;

typedef struct {
    context context; /* for a rank that works alone */
    sketch_run *run;
    bool is_only_rank;
    pattern pattern;
    list known;
} computation;

static void begin_computation(computation *made, sketch_run *in, int ranks)
{
    *made = (computation){.run = in, comm_size() == 1};
    begin_statement(&made->pattern, in->plan, true, ranks);
    made->pattern.whole.shop = in->shop;
    made->pattern.whole.shop.run = in->context;
}

static void computation_free(computation *of)
{
    of->run->shop = of->pattern.whole.shop;
    of->pattern.whole.shop = (workshop){0};
    pattern_free(&of->pattern);
    list_free(&of->known);
}

/* Between the rounds of a long statement, messages move on. Only a job of one rank can stop there.
 */
static pause_request poll_alone(context *self, bool may_lag)
{
    computation *of = (computation *)self;
    context *job = of->run->context;
    comm_work_alone(false);
    advance_transfers(of->run);
    comm_work_alone(true);
    return of->is_only_rank && job->poll ? job->poll(job, may_lag) : GO_ON;
}

static void pass_progress_on(context *self, const char *text)
{
    comm_work_alone(false);
    report_progress(((computation *)self)->run->context, "%s", text);
    comm_work_alone(true);
}

static term term_of_event(computation *of, int32_t index);

static term term_of_meaning(computation *of, meaning x)
{
    sketch_run *run = of->run;
    if (x.event == NO_EVENT) return term_of_operand(&of->pattern, run->plan, x.form, run->at, NULL);
    FOR_ITEMS(const known_term, one, &of->known)
        if (one->event == x.event) return one->term;
    const term found = event_at(run->plan, x.event)->is_inlined
                           ? term_of_event(of, x.event)
                           : term_of_operand(&of->pattern, run->plan, x.form, run->at,
                                             run->blocks[x.event]->value);
    known_term *added = list_extend(&of->known, 1, sizeof *added);
    if (added) *added = (known_term){x.event, found};
    return found;
}

static term own_part(computation *of, const event *split, term whole)
{
    const shape sizes = whole.node->shape;
    const box own = box_of_cuts(&of->run->plan->grid, sizes, split->cuts, of->run->at);
    view how = view_of_origin();
    for (int axis = 0; axis < sizes.axes; axis++) view_follow(&how, axis, axis, own.start[axis], 1);
    whole.node =
        view_node(&of->pattern.whole.graph, whole.node, shape_of(sizes.axes, own.sizes), how);
    return whole;
}

static term term_of_event(computation *of, int32_t index)
{
    const sketch_plan *plan = of->run->plan;
    const event *own = event_at(plan, index);
    checker *c = pattern_checker(&of->pattern);
    term *operands = new_terms(c, own->operand_count);
    for (int k = 0; k < own->operand_count && !failed(); k++)
        operands[k] = term_of_meaning(of, operands_of(plan, own)[k]);
    if (failed()) return vague_term();
    if (own->kind == OWN_PART) return own_part(of, own, *operands);
    const term found =
        own->written ? term_of_expression(&of->pattern, plan, own->written, operands) : *operands;
    return without_missing(c, as_block_term(&of->pattern, found), "a sketch");
}

static int32_t event_with_value(const computation *of, const value *held)
{
    FOR_ITEMS(const known_term, one, &of->known)
        if (of->run->blocks[one->event] && of->run->blocks[one->event]->value == held)
            return one->event;
    return NO_EVENT;
}

/* C += A @ B, and its like over a semiring, is one product into C's own memory. */
static node *accumulating_product(computation *of, node *root, int32_t index)
{
    for (int k = 0; k < 2 && root->kind == ELEMENTWISE && root->inputs[1] && !failed(); k++) {
        node *product = root->inputs[k], *before = root->inputs[!k];
        if (product->kind != PRODUCT || before->kind != INPUT ||
            root->op != (!product->op           ? ADD
                         : product->op == LEAST ? MINIMUM
                                                : MAXIMUM))
            continue;
        SCOPED_MEMORY bool *is_under = nodes_under(&of->pattern.whole.graph, product);
        const int32_t held = event_with_value(of, before->input);
        if (!is_under || held == NO_EVENT) continue;
        workshop *shop = &of->pattern.whole.shop;
        shop->accumulator = data_for_good(of->run, held, is_under[before->id] ? NO_EVENT : index);
        return (node *)(shop->accumulating = product);
    }
    return root;
}

static void compute_into(computation *of, int32_t index, dense *to)
{
    const bool is_global = event_at(of->run->plan, index)->is_global;
    node *root = term_of_event(of, index).node;
    if (!all_ok()) return;
    if (!is_global) root = accumulating_product(of, root, index);
    SCOPED(dense) spare = {0};
    dense *found = pattern_array(&of->pattern, root, &spare);
    of->pattern.whole.shop.accumulating = NULL;
    if (failed()) return;
    to->data = (found == &spare ? buffer_take : buffer_copy)(&found->data);
    if (is_global) to->layout = layout_copy(&found->layout);
}

block *compute_block(sketch_run *in, int32_t index)
{
    const event *own = event_at(in->plan, index);
    block *made = new_block(in, own, 0);
    if (own->is_global ? !all_ok() : !made || !own_elements(in, own)) return made;
    SCOPED(computation) work;
    begin_computation(&work, in, own->is_global ? comm_size() : 1);
    if (!own->is_global) {
        work.context = (context){.progress = pass_progress_on, poll_alone};
        work.pattern.whole.shop.run = &work.context;
        work.pattern.whole.request.settings.polls_often = in->transfers.count;
        comm_work_alone(true);
    }
    compute_into(&work, index, &made->own.dense);
    comm_work_alone(false);
    return made;
}

void require_present(sketch_run *in, value *earlier)
{
    if (earlier->kind != DENSE || !earlier->dense.has_fill) return;
    SCOPED(computation) work;
    begin_computation(&work, in, comm_size());
    checker *c = pattern_checker(&work.pattern);
    const term whole = term_of_value(c, earlier);
    if (all_ok()) without_missing(c, whole, "a sketch");
}
