#include "checking.h"

#include "estimate.h"
#include "loop.h"
#include "names.h"
#include "ranks/log.h"
#include "step_reader.h"

#include <math.h>

static bool blame(planned_step *one, const setting *cause)
{
    if (failed()) one->fault = cause->place;
    return !failed();
}

static int depth_of(viewpoint at) { return is_in_loop(at) ? 1 + depth_of(at.scope->loop->at) : 0; }

static bool add_carried(planned_step *one, const setting *start, const setting *next)
{
    scope *inside = &one->loop->inside;
    if (!check_new_name((viewpoint){inside}, start->key, true)) return blame(one, start);
    carrying *how = &one->loop->carryings[inside->carried_count];
    how->spec = (key){start->key, KEY_VALUE, "a formula", .kinds = DENSE | SPARSE};
    how->start_reading = (reading){&how->spec, start, &how->start, one->at};
    how->next_reading = (reading){&how->spec, next, &how->next, {inside, inside->step_count}};
    planned_step *made = &inside->carried[inside->carried_count++];
    *made = (planned_step){start->key, start, {inside}};
    made->uses = pool_allocate(&made->memory, 1, sizeof *made->uses);
    return step_create(&made->step, &carried_operation, inside->ranks) &&
           step_add_values(&made->step);
}

static bool open_loop(planned_step *one)
{
    const setting *over = &one->readings[LOOP_OVER].resolved,
                  *start = &one->readings[LOOP_START].resolved,
                  *next = &one->readings[LOOP_NEXT].resolved;
    if (depth_of(one->at) == DEEPEST_LOOP)
        return fail(BAD_INPUT, "loops nest deeper than the limit of %d", DEEPEST_LOOP);
    loop *own = one->loop = pool_allocate(&one->memory, 1, sizeof *own);
    if (!own) return false;
    top_step(one->at)->is_provisional = true;
    own->inside = (scope){one, {&one->at.scope->variables}, .ranks = one->at.scope->ranks};
    own->inside.carried = allocate(start->count, sizeof *own->inside.carried);
    own->carryings = pool_allocate(&one->memory, start->count, sizeof *own->carryings);
    if (!open_steps(&own->inside, one->readings[LOOP_STEPS].written))
        return blame(one, one->readings[LOOP_STEPS].written);
    set_variable(&own->inside.variables, PASS_VARIABLE, (setting){0});
    FOR_ALL(name, over->items, over->count)
        if (!check_new_name((viewpoint){&own->inside}, name->key, true)) return blame(one, name);
    if (!pass_count(one) && failed()) return blame(one, over);
    enter_pass(one, 0);
    own->is_in_pass = false;
    if (!check_value_names(&one->step.given[LOOP_START], true))
        return blame(one, start->key ? start : over);
    FOR_ALL(name, start->items, start->count)
        if (!add_carried(one, name, find_name(next, name->key))) return false;
    FOR_ALL(name, next->items, next->count)
        if (!find_name(start, name->key))
            return fail(BAD_INPUT, "'next' sets '%s', which 'start' does not give", name->key) ||
                   blame(one, name);
    own->until = new_condition((viewpoint){&own->inside, own->inside.step_count},
                               one->readings[LOOP_UNTIL].written, NULL);
    return !failed();
}

static bool check_operand(reading *key, planned_step *owner)
{
    return read_key(key, owner) && plan_helper(key->helper, owner) && check_kind(key, owner);
}

/* Returns whether a carried value has widened. */
static bool check_pass(planned_step *one, int64_t pass)
{
    loop *own = one->loop;
    enter_pass(one, pass);
    if (!failed()) one->culprit = check_steps(&own->inside);
    if (failed() || !plan_helper(own->until, one)) return false;
    bool has_widened = false;
    for (int i = 0; i < own->inside.carried_count && !failed(); i++) {
        carrying *how = &own->carryings[i];
        if (!how->next_reading.written || !check_operand(&how->next_reading, one) ||
            !check_next(one, i, how->next.value))
            continue;
        has_widened |= carried_value(own, i)->dense.type != FLOAT64;
        carried_value(own, i)->dense.type = FLOAT64;
    }
    if (!failed()) one->step.workspace_bytes = fmax(one->step.workspace_bytes, estimate_loop(own));
    return has_widened && !failed();
}

/* It ends in the first pass, which `check` prints. */
static bool check_loop(planned_step *one)
{
    if (!one->loop && !open_loop(one)) return false;
    loop *own = one->loop;
    for (int i = 0; i < own->inside.carried_count; i++) {
        if (!check_operand(&own->carryings[i].start_reading, one)) return false;
        *carried_value(own, i) = value_like(own->carryings[i].start.value);
    }
    const int64_t count = one->step.given[LOOP_OVER].set ? pass_count(one) : 1;
    loop *outermost = top_step(one->at)->loop;
    if (count > 1) outermost->passes_checked += count;
    if (count > 1 && outermost->passes_checked > 10L * MOST_STUDY_PASSES)
        fail(BAD_INPUT, "the studies within one another have more passes than the limit of %ld",
             10L * MOST_STUDY_PASSES);
    const bool was_hushed = log_hush(true);
    for (int64_t pass = 0; pass < count && !failed(); pass++)
        while (check_pass(one, pass)) continue;
    if (count > 1 && !is_in_loop(one->at) && !failed()) check_pass(one, 0);
    log_hush(was_hushed);
    if (failed()) return false;

    own->is_in_pass = false;
    for (int i = 0; own->inside.carried_count && i <= own->inside.carried_count; i++)
        *one->step.values[i] = value_like(carried_value(own, i ? i - 1 : 0));
    FOR_ALL(inner, own->inside.steps, own->inside.step_count)
        own->has_snapshots |= inner->save || (inner->loop && inner->loop->has_snapshots);
    return true;
}

static bool check_step(planned_step *one)
{
    if (!read_step(one)) return false;
    for (int i = 0; i < one->step.key_count; i++)
        if (!plan_helper(one->readings[i].helper, one)) return false;
    return plan_step(one) && (one->step.op != &loop_operation || check_loop(one)) &&
           plan_helper(one->expectation, one);
}

planned_step *check_steps(scope *of)
{
    FOR_ALL(one, of->steps, of->step_count)
        if (!check_step(one) || failed()) return one;
    return NULL;
}
