#include "runner.h"

#include "core/log.h"
#include "io/output.h"
#include "keys.h"
#include "report.h"

static const double PROGRESS_SECONDS = 5;

typedef struct {
    context context; /* first, so that a hook can find the rest */
    double started, last_report;
} running_step;

static void log_progress(context *hooks, const char *text)
{
    running_step *running = (running_step *)hooks;
    const double now = wall_seconds();
    if (now - running->last_report < PROGRESS_SECONDS) return;
    running->last_report = now;
    log_line("    %.0f s: %s", now - running->started, text);
}

static void run_step(planned_step *one, step_times *times)
{
    const double started = wall_seconds();
    running_step running = {{.progress = log_progress}, started, started};
    one->step.context = &running.context;
    timers_enter(&running.context.timers, 0);
    one->op->run(&one->step);
    timers_stop(&running.context.timers);
    one->step.context = NULL;
    times->seconds = comm_max_real(wall_seconds() - started);
    for (int i = 0; i < MOST_PHASES && one->op->phases[i]; i++)
        spread_over_ranks(running.context.timers.seconds[i], times->phases[i]);
}

static void save_step(output *out, planned_step *one, const step_times *times)
{
    const operation *op = one->op;
    set_text(&one->step.facts, "op", op->name);
    set_real(&one->step.facts, "seconds", times->seconds);
    output_group(out, one->name, &one->step.facts);

    SCOPED(attributes) parameters = {0};
    for (int i = 0; op->keys[i].name; i++)
        store_argument(&op->keys[i], &one->step.arguments[i], &parameters);
    set_boolean(&parameters, step_keys[SAVE_KEY].name, one->save);
    output_group(out, phrase_of("%s/parameters", one->name).text, &parameters);

    SCOPED(attributes) phases = {0};
    for (int i = 0; i < MOST_PHASES && op->phases[i]; i++)
        set_attribute(&phases, op->phases[i], ATTRIBUTE_REAL, 3, times->phases[i]);
    output_group(out, phrase_of("%s/timers", one->name).text, &phases);

    for (int i = 0; i < MOST_VALUES && one->save; i++)
        if (one->values[i].is_complete)
            output_value(out, phrase_of("%s/%s", one->name, op->values[i].name).text,
                         &one->values[i]);
}

/* Frees each of a step's inputs and values that no later step uses. */
static void free_spent_values(plan *job, int index)
{
    for (int i = 0; i <= index; i++)
        for (int j = 0; j < MOST_VALUES; j++)
            if (job->steps[i].last_use[j] == index) value_free(&job->steps[i].values[j]);
}

typedef struct {
    failure cause; /* of the step that failed, held while the file is finished */
    int finished, started;
    bool has_diagnostics;
} outcome;

static outcome run_steps(plan *job, output *out, step_times *times)
{
    outcome result = {0};
    for (int i = 0; i < job->step_count && result.finished == i; i++) {
        planned_step *one = &job->steps[i];
        plan_step(one);
        if (all_ok()) {
            report_start(job, i);
            run_step(one, &times[i]);
            result.started++;
        }
        const bool finished = all_ok();
        locate_in_step(one);
        result.cause = take_failure();
        result.has_diagnostics = result.cause.code == STEP_FAILED && result.started > i;
        if (!finished && !result.has_diagnostics) break;

        report_result(one, &times[i]);
        const double before = wall_seconds();
        one->save |= !finished;
        save_step(out, one, &times[i]);
        times[i].saving = comm_max_real(wall_seconds() - before);
        if (!all_ok()) {
            locate_failure("%s", job->output);
            locate_in_step(one);
            restore_failure(&result.cause);
            result.cause = take_failure();
            break;
        }
        free_spent_values(job, i);
        result.finished += finished;
    }
    return result;
}

bool run_plan(plan *job, workspace *files, attributes *provenance)
{
    const double started = wall_seconds();
    SCOPED_MEMORY step_times *times = allocate_zeroed(job->step_count, sizeof *times);
    output out = {0};
    outcome result = {0};
    if (!all_ok() || !workspace_open(files)) return false;
    output_create(&out, files->draft);
    output_group(&out, "/", provenance);
    if (!failed()) result = run_steps(job, &out, times);

    const bool complete = result.finished == job->step_count;
    if (!complete)
        output_remark(&out, job->steps[result.finished].name, "error", result.cause.message);
    output_remark(&out, "/", "status", complete ? "complete" : "failed");
    const bool is_sound = output_close(&out);
    locate_failure("%s", job->output);
    const bool worth_keeping = result.finished > 0 || result.has_diagnostics;
    const bool kept = is_sound && worth_keeping && workspace_commit(files, complete);

    if (result.started) report_times(job, times, result.started, wall_seconds() - started);
    if (kept) log_line("wrote %s", complete ? files->output : files->partial);
    if (!kept && worth_keeping && result.cause.code != JOB_FINISHED)
        warn("no partial file could be written. %s", take_failure().message);
    restore_failure(&result.cause);
    return !failed();
}
