#include "sketch/execution.h"

#include "sketch/computing.h"
#include "sketch/saved_state.h"
#include "sketch/transfers.h"

static void sketch_run_free(sketch_run *of)
{
    end_all_transfers(of);
    list_free(&of->transfers);
    FOR_ALL(one, of->blocks, of->blocks ? of->plan->events.count : 0) release_block(*one);
    release((void *)of->blocks);
    workshop_free(&of->shop);
    evaluator_free(&of->folds);
}

static block *block_of_event(sketch_run *in, int32_t index)
{
    const event *own = event_at(in->plan, index);
    if (is_computed(own->kind)) return compute_block(in, index);
    if (own->kind == JOINED_VALUE) return join_blocks(in, index);
    if (own->kind == EARLIER_VALUE) return earlier_block(in, own);
    require_present(in, in->blocks[operands_of(in->plan, own)->event]->value);
    return split_value(in, own);
}

/* Returns false if all ranks know of a failure. One that only this rank knows of waits for the next
 * action that is collective. */
static bool make_value(sketch_run *in, int32_t index)
{
    const event *own = event_at(in->plan, index);
    const bool computes = is_computed(own->kind);
    timers_enter(&in->context->timers, computes ? "compute" : "redistribute");
    const bool is_collective = !computes || own->is_global;
    if (is_collective && !all_ok()) return false;
    if (failed()) return true;

    in->blocks[index] = block_of_event(in, index);
    if (failed() && !failed_with(JOB_STOPPED) && own->written)
        locate_failure("line %d of the program", line_of(in->plan, own->written));
    return true;
}

/* A statement may have taken the memory of a block that is dropped next, so a saved state counts
 * those drops as done. */
static int64_t past_drops(const sketch_plan *plan, int64_t number)
{
    const action *all = plan->actions.items;
    while (number < plan->actions.count && all[number].kind == DROP_VALUE) number++;
    return number;
}

static bool take_action(sketch_run *in, int64_t number)
{
    const action *now = (action *)in->plan->actions.items + number;
    if (now->kind == DROP_VALUE) {
        release_block(in->blocks[now->event]);
        in->blocks[now->event] = NULL;
        return true;
    }
    if (now->kind == MAKE_VALUE) {
        if (!make_value(in, now->event)) return false;
        if (event_at(in->plan, now->event)->kind != STATEMENT_RESULT) return true;
        report_progress(in->context, "%ld of %ld actions", number + 1, in->plan->actions.count);
        timers_enter(&in->context->timers, "communicate");
        return pause_sketch_if_asked(in, past_drops(in->plan, number + 1));
    }
    timers_enter(&in->context->timers, "communicate");
    if (now->kind == END_MOVEMENT) return end_transfer(in, now->event), true;
    if (!failed()) prepare_transfer(in, now->event);
    if (number + 1 < in->plan->actions.count && now[1].kind == BEGIN_MOVEMENT) return true;
    const bool are_prepared = all_ok();
    begin_transfers(in, are_prepared);
    advance_transfers(in);
    return are_prepared;
}

static void hand_over(sketch_run *in)
{
    step *self = in->plan->step;
    const int32_t *results = in->plan->results.items;
    for (int k = self->value_count - 1; k >= 0 && !failed(); k--) {
        bool is_wanted_again = false;
        FOR_ALL(other, results, k) is_wanted_again |= *other == results[k];
        const dense *made = &in->blocks[results[k]]->value->dense;
        dense *to = &self->values[k]->dense;
        *to = dense_like(made);
        to->layout = layout_copy(&made->layout);
        to->data = data_for_good(in, results[k], is_wanted_again ? NO_EVENT : INT32_MAX);
    }
    complete_values(self);
}

void execute_sketch(sketch_plan *plan)
{
    SCOPED(sketch_run) run = {plan, plan->step->context, point_of_rank(&plan->grid, comm_rank()),
                              (block **)allocate_zeroed(plan->events.count, sizeof(block *))};
    record *saved = run.context->restored_state;
    const int64_t first = all_ok() && saved ? restore_sketch(&run, saved) : 0;
    if (!all_ok()) return;
    for (int64_t number = first; number < plan->actions.count && take_action(&run, number);)
        number++;
    if (all_ok()) hand_over(&run);
    attributes *facts = &plan->step->facts;
    set_integer(facts, "words_moved", comm_max(run.received[0]));
    set_integer(facts, "messages", comm_max(run.received[1]));
    set_real(facts, "resumed_from", (double)first / (double)plan->actions.count);
}
