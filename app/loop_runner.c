#include "loop_runner.h"

#include "checkpoint.h"
#include "execution.h"
#include "io/stored.h"
#include "loop.h"
#include "loop_state.h"
#include "ranks/log.h"

#include <string.h>

/* What loops within one another share. */
typedef struct {
    context *hooks;
    journal *snapshots;
    const char *state_file;
    bool has_advanced; /* since the state was last saved or taken up */
} loop_job;

typedef struct {
    context context; /* of its steps; first, so that a hook can find the rest */
    loop_job *job;
    planned_step *one;
    context *outer;
    int64_t passes;
    const char *path;   /* in the output; NULL if nothing is saved of the pass that it lies in */
    phrase inner_state; /* the path of a state for its next step, or empty */
} loop_run;

static void pass_on_progress(context *hooks, const char *text)
{
    const loop_run *run = (loop_run *)hooks;
    const loop *own = run->one->loop;
    const char *name =
        own->step < own->inside.step_count ? own->inside.steps[own->step].name : "next";
    report_progress(run->outer, "pass %ld of %ld, %s: %s", own->pass, run->passes, name, text);
}

static pause_request poll(context *hooks, bool may_lag)
{
    context *top = ((loop_run *)hooks)->job->hooks;
    return top->poll(top, may_lag);
}

static void save(loop_job *job, record *innermost)
{
    job->hooks->save_state(job->hooks, innermost);
    job->has_advanced = false;
}

static void save_inner_state(context *hooks, record *state)
{
    save(((loop_run *)hooks)->job, state);
}

static void run_passes(loop_job *job, planned_step *one, context *outer, const char *path,
                       const char *state);

static void run_inner_step(loop_run *run, planned_step *one, bool may_be_stored)
{
    const loop *own = run->one->loop;
    const bool is_stored = may_be_stored && run->path &&
                           own->pass % run->one->step.arguments[LOOP_SAVE_EVERY].integer == 0;
    const phrase path = is_stored && own->has_snapshots
                            ? phrase_of("%s/%ld/%s", run->path, own->pass, one->name)
                            : (phrase){0};
    const double start = wall_seconds();
    timers_enter(&run->outer->timers, one->name);
    run->context.timers.count = 0;
    memset(run->context.timers.seconds, 0, sizeof run->context.timers.seconds);
    const bool has_state = may_be_stored && *run->inner_state.text;
    SCOPED(record) state = {0};
    if (has_state && !one->loop) {
        SCOPED(stored_file) file = stored_open(run->job->state_file);
        stored_record(file, run->inner_state.text, &state);
    }
    if (prepare_step(one, &run->context)) {
        run->context.restored_state = has_state ? &state : NULL;
        if (one->loop)
            run_passes(run->job, one, &run->context, *path.text ? path.text : NULL,
                       has_state ? run->inner_state.text : NULL);
        else
            run_operation(one, &run->context);
        run->context.restored_state = NULL;
    }
    if (has_state) *run->inner_state.text = '\0';
    const double seconds = comm_max_real(wall_seconds() - start);
    conclude_step(one, &run->context, seconds);
    if (all_ok() && one->save && is_stored) {
        step_times times = {seconds};
        gather_phase_times(&run->context.timers, one->step.op->phases, &times.by_phase);
        timers_enter(&run->outer->timers, "(saving)");
        journal_snapshot(run->job->snapshots, path.text, one, &times);
    }
    if (!all_ok()) run->one->culprit = one;
}

static bool is_only_user(const loop *of, int index)
{
    for (int i = 0; i < of->inside.carried_count; i++)
        if (i != index && of->carryings[i].next.value == of->carryings[index].next.value)
            return false;
    return true;
}

/* It is moved if nothing else will read it. */
static value taken(const reading *key, bool can_move)
{
    value *from = key->to->value, made = *from;
    if (!key->helper && !can_move) return value_copy(from);
    *from = value_like(from);
    made.sparse.is_model_problem = false;
    return made;
}

static void widen(value *of)
{
    dense wide = dense_widened(&of->dense);
    wide.labels = of->dense.labels;
    of->dense.labels = (labels){0};
    dense_free(&of->dense);
    of->dense = wide;
    value_revise(of);
}

static void carry(loop_run *run)
{
    loop *own = run->one->loop;
    const int count = own->inside.carried_count;
    for (int i = 0; i < count; i++)
        if (own->carryings[i].next_reading.written &&
            !prepare_operand(&own->carryings[i].next_reading, run->one, &run->context))
            return;
    SCOPED_MEMORY value *next = allocate_zeroed(count, sizeof *next);
    for (int i = 0; i < count && !failed(); i++) {
        const reading *key = &own->carryings[i].next_reading;
        if (!key->written) continue;
        const bool widens = check_next(run->one, i, key->to->value);
        const planned_step *source = key->source;
        next[i] = taken(key, source && source->readings && source->at.scope == &own->inside &&
                                 is_only_user(own, i));
        if (widens && next[i].dense.type != FLOAT64) widen(&next[i]);
    }
    const bool is_done = all_ok();
    for (int i = 0; next && i < count; i++) {
        if (!next[i].kind) continue;
        value_free(is_done ? carried_value(own, i) : &next[i]);
        if (is_done) *carried_value(own, i) = next[i];
    }
}

/* The ranks' copies would differ, and they write it together. */
static void drop_table_if_failed(loop *own)
{
    if (!all_ok()) table_free(&own->table);
}

static void add_row(loop *own)
{
    const variable_set *variables = &own->inside.variables;
    SCOPED(pool) memory = {0};
    FOR_ITEMS(const setting, one, &variables->settings) {
        if (strcmp(one->key, PASS_VARIABLE) == 0) continue;
        const attribute *found = attribute_named(&variables->values, one->key);
        const attribute spelt = {found->name, ATTRIBUTE_TEXT, SCALAR,
                                 (char *)setting_text(one, &memory)};
        table_put(&own->table, NULL, found->length == SCALAR ? found : &spelt);
    }
    FOR_ALL(one, own->inside.steps, own->inside.step_count)
        for (const attribute *fact = one->step.facts.first; fact; fact = fact->next)
            table_put(&own->table, one->name, fact);
    table_end_row(&own->table);
    drop_table_if_failed(own);
}

static bool pause_if_asked(loop_run *run)
{
    const pause_request request = run->job->has_advanced ? should_pause(&run->context) : GO_ON;
    if (request != GO_ON) save(run->job, NULL);
    if (request == SAVE_AND_STOP) fail(JOB_STOPPED, "between two steps");
    return request != GO_ON && !all_ok();
}

/* Returns whether to go on. */
static bool run_pass(loop_run *run)
{
    loop *own = run->one->loop;
    for (; own->step < own->inside.step_count; own->step++) {
        if (pause_if_asked(run)) return false;
        run_inner_step(run, &own->inside.steps[own->step], true);
        if (failed()) return false;
        free_spent_values(&own->inside, own->step);
        run->job->has_advanced = true;
    }
    timers_enter(&run->outer->timers, "(next)");
    const bool ends = own->until && condition_holds(own->until, run->one, &run->context);
    if (all_ok()) carry(run);
    if (failed()) return false;
    add_row(own);
    report_progress(run->outer, "%ld of %ld passes", own->pass + 1, run->passes);
    own->step = 0;
    own->pass++;
    return !failed() && !ends;
}

static void start(loop_run *run)
{
    loop *own = run->one->loop;
    own->pass = own->step = 0;
    for (int i = 0; i < own->inside.carried_count &&
                    prepare_operand(&own->carryings[i].start_reading, run->one, &run->context);
         i++)
        *carried_value(own, i) = taken(&own->carryings[i].start_reading, false);
}

static void take_up(loop_run *run, const char *state)
{
    loop *own = run->one->loop;
    read_loop_state(run->job->state_file, state, run->one);
    drop_table_if_failed(own);
    SCOPED(stored_file) file = stored_open(run->job->state_file);
    const phrase inner = phrase_of("%s/%s", state, INNER_STATE);
    if (comm_max(stored_has(file, inner.text))) run->inner_state = inner;
    if (!failed()) enter_pass(run->one, own->pass);
    for (planned_step *done = own->inside.steps; done < own->inside.steps + own->step && all_ok();
         done++) {
        bool is_needed = false;
        for (int i = 0; i < done->step.value_count; i++)
            is_needed |= done->uses[i].last_use >= own->step;
        if (is_needed && done->step.op->is_source) run_inner_step(run, done, false);
    }
}

/* Even a loop that has failed shows how far it came. */
static void finish(planned_step *one, int64_t resumed_from)
{
    loop *own = one->loop;
    const failure cause = take_failure();
    FOR_ALL(inner, own->inside.steps, own->inside.step_count)
        for (int i = 0; i < inner->step.value_count; i++) value_free(inner->step.values[i]);
    for (int i = 0; i < own->inside.carried_count; i++) {
        value *last = carried_value(own, i);
        if (i == 0 && last->is_complete && cause.code != JOB_STOPPED)
            *one->step.values[0] = value_copy(last);
        *one->step.values[1 + i] = *last;
        *last = value_like(last);
    }
    set_integer(&one->step.facts, "passes", own->table.rows);
    set_integer(&one->step.facts, "resumed_from", resumed_from);
    restore_failure(&cause);
}

static void run_passes(loop_job *job, planned_step *one, context *outer, const char *path,
                       const char *state)
{
    loop *own = one->loop;
    loop_run run = {{.progress = pass_on_progress, poll, save_inner_state},
                    job,
                    one,
                    outer,
                    pass_count(one),
                    path};
    table_free(&own->table);
    if (state)
        take_up(&run, state);
    else
        start(&run);
    const int64_t resumed_from = own->pass;
    own->is_running = all_ok();
    while (own->is_running && own->pass < run.passes) {
        enter_pass(one, own->pass);
        if (!run_pass(&run)) break;
    }
    if (own->is_running && failed_with(JOB_STOPPED) && job->has_advanced) {
        const failure stop = take_failure();
        save(job, NULL);
        if (!failed()) restore_failure(&stop);
    }
    own->is_running = false;
    own->is_in_pass &= failed();
    timers_stop(&outer->timers);
    finish(one, resumed_from);
}

void run_loop(planned_step *one, context *hooks, journal *snapshots, const char *state_file)
{
    loop_job job = {hooks, snapshots, state_file};
    log_hush(true);
    memory_recycle(true);
    device_recycle(true);
    run_passes(&job, one, hooks, one->name, state_file ? STATE_GROUP : NULL);
    device_recycle(false);
    memory_recycle(false);
    log_hush(false);
    drop_what_is_kept(one->loop);
}
