#include "report.h"

#include "core/system.h"
#include "keys.h"
#include "loop.h"
#include "ranks/bandwidth.h"
#include "ranks/launcher.h"
#include "ranks/log.h"
#include "version.h"

#include <math.h>
#include <string.h>

/* Joins items with commas, in indented lines of a readable width. */
static void wrap(phrase *line, const char *item)
{
    enum { WIDTH = 94 };
    if (*line->text && (!item || strlen(line->text) + strlen(item) > WIDTH)) {
        log_line("    %s%s", line->text, item ? "," : "");
        *line = (phrase){0};
    }
    if (item) phrase_list(line, item);
}

static void warn_of_lone_ranks(void)
{
    if (comm_size() == 1 && launcher_processes() > 1)
        warn("the launcher started %d processes, but MPI has not joined them, so each is a job of "
             "one rank. Give srun --mpi=pmix or --mpi=pmi2, or use the mpirun of kerndeck's MPI",
             launcher_processes());
}

static void warn_of_missing_gpus(void)
{
    const int64_t on_host = comm_sum(device_is_host());
    if (!device_build_has_gpu() || !on_host) return;
    phrase obstacle = device_obstacle();
    const int first = (int)comm_min(device_is_host() ? comm_rank() : comm_size());
    comm_broadcast(&obstacle, sizeof obstacle, first);
    warn("this %s build finds no GPU that it can use%s, and runs on the CPU: %s. Set device to gpu "
         "or cpu to insist on either",
         device_build(),
         on_host < comm_size() ? phrase_of(" on %ld of the %d ranks", on_host, comm_size()).text
                               : "",
         obstacle.text);
}

void report_machine(device_choice asked)
{
    const int64_t fewest = comm_min(device_threads()), most = comm_max(device_threads());
    warn_of_lone_ranks();
    const int64_t on_host = comm_sum(device_is_host());
    const bool is_mixed = asked == DEVICE_MIXED && on_host < comm_size();
    if (asked != DEVICE_CPU && !is_mixed) warn_of_missing_gpus();
    log_line(
        "kerndeck %s, %s build: %s, %s%s each; device: %s%s", KERNDECK_VERSION, device_build(),
        counted(comm_size(), "rank").text, fewest < most ? phrase_of("%ld to ", fewest).text : "",
        counted(most, "thread").text, device_description().text,
        is_mixed && on_host ? phrase_of(", and the cpu on %s", counted(on_host, "rank").text).text
                            : "");
}

/* A formula of several lines is told on one. */
static void report_step(const planned_step *one, const char *number)
{
    log_line("[%s/%d] %s: %s", number, one->at.scope->step_count, one->name, one->step.op->name);
    phrase line = {0};
    for (int i = 0; i < one->step.key_count; i++) {
        const key *spec = &one->step.keys[i];
        const argument *given = &one->step.arguments[i];
        if (!given->set) continue;
        phrase item = phrase_of("%s: %s", spec->name, argument_text(spec, given).text);
        for (char *end = item.text; (end = strchr(end, '\n'));) *end = end[1] ? ';' : '\0';
        wrap(&line, item.text);
    }
    wrap(&line, NULL);
    if (*one->step.note.text) log_line("    %s", one->step.note.text);
}

void report_start(const plan *job, int index)
{
    report_step(&job->top.steps[index], phrase_of("%d", index + 1).text);
}

static void report_explanation(const step *of)
{
    SCOPED(list) lines = {0};
    if (of->op->explain) of->op->explain(of, &lines);
    append_text(&lines, "", 1);
    for (const char *line = lines.items; !failed() && *line; line = strchr(line, '\n') + 1)
        log_line("      %.*s", (int)strcspn(line, "\n"), line);
}

static void report_memory(const planned_step *one)
{
    if (!one->is_planned)
        log_line("    memory a rank: known once its inputs are made");
    else
        log_line("    memory a rank: about %s",
                 bytes_text(one->value_bytes + one->step.workspace_bytes).text);
}

static void report_values(const planned_step *one, bool only_complete, bool is_saved)
{
    for (int i = 0; i < one->step.value_count; i++) {
        const value *made = one->step.values[i];
        if (only_complete ? made->is_complete : made->kind != NO_VALUE)
            log_line("    -> %s: %s%s", one->step.entries[i].name, value_text(made).text,
                     is_saved ? ", saved" : "");
    }
}

static void report_scope(const scope *of, const char *prefix)
{
    FOR_ALL(one, of->steps, of->step_count) {
        const phrase number = phrase_of("%s%d", prefix, one->at.index + 1);
        report_step(one, number.text);
        report_explanation(&one->step);
        if (!of->loop) report_memory(one);
        report_values(one, false, one->save);
        if (!one->loop) continue;
        log_line("    %s%ld passes, such as %s:", one->loop->until ? "up to " : "", pass_count(one),
                 pass_text(one->loop).text);
        report_scope(&one->loop->inside, phrase_of("%s.", number.text).text);
    }
}

void report_plan(const plan *job)
{
    report_scope(&job->top, "");
    if (isfinite(job->time_limit)) log_line("time_limit: %g s", job->time_limit);
    if (isfinite(job->checkpoint_every)) log_line("checkpoint_every: %g s", job->checkpoint_every);
    log_line("the deck is valid, and would write %s", job->output);
}

static phrase attribute_text(const attribute *one)
{
    if (one->type == ATTRIBUTE_TEXT) return phrase_of("%s", (const char *)one->data);
    if (one->type == ATTRIBUTE_BOOLEAN) return phrase_of(*(bool *)one->data ? "true" : "false");
    phrase text = {0};
    for (int64_t i = 0; i < (one->length == SCALAR ? 1 : one->length); i++)
        phrase_list(&text, one->type == ATTRIBUTE_REAL
                               ? phrase_of("%.4g", ((const double *)one->data)[i]).text
                               : phrase_of("%ld", ((const int64_t *)one->data)[i]).text);
    return one->length == SCALAR ? text : phrase_of("[%s]", text.text);
}

static void wrap_attributes(phrase *line, const char *start, const attributes *all)
{
    for (const attribute *one = all->first; one; one = one->next, start = "")
        if (strcmp(one->name, "seconds") != 0)
            wrap(line, phrase_of("%s%s: %s", start, one->name, attribute_text(one).text).text);
    wrap(line, NULL);
}

void report_attributes(const char *start, const attributes *all)
{
    wrap_attributes(&(phrase){0}, start, all);
}

void report_result(const planned_step *one, const step_times *times, bool has_failed)
{
    report_values(one, true, one->save || has_failed);
    phrase line = phrase_of("%.3f s", times->seconds);
    wrap_attributes(&line, "", &one->step.facts);
}

void report_times(const plan *job, const step_times *times, int count, double total)
{
    int width = (int)strlen("total");
    for (int i = 0; i < count; i++)
        width = (int)greatest(width, (int64_t)strlen(job->top.steps[i].name));
    log_line("\n%-*s  %-10s %9s %9s  %s", width, "step", "op", "seconds", "saving",
             "phases (slowest rank)");
    for (int i = 0; i < count; i++) {
        if (job->top.steps[i].is_skipped) continue;
        const operation *op = job->top.steps[i].step.op;
        const phase_times *by_phase = &times[i].by_phase;
        phrase phases = {0};
        for (int j = 0; j < by_phase->count && by_phase->count > 1; j++)
            phrase_add(&phases, "  %s %.3f", by_phase->phases[j].name,
                       by_phase->phases[j].spread[2]);
        log_line("%-*s  %-10s %9.3f %9.3f%s", width, job->top.steps[i].name, op->name,
                 times[i].seconds, times[i].saving, phases.text);
    }
    log_line("%-*s  %-10s %9.3f %9s  peak host memory of a rank: %s", width, "total", "", total, "",
             bytes_text((double)comm_max(peak_resident_bytes())).text);
}

void report_devices(bool with_bandwidth)
{
    warn_of_lone_ranks();
    warn_of_missing_gpus();
    log_line("build: %s", device_build());
    char host[MPI_MAX_PROCESSOR_NAME];
    int length = 0;
    MPI_Get_processor_name(host, &length);
    phrase own = phrase_of("rank %d on %s sees %s, and would take: %s, %s", comm_rank(), host,
                           counted(device_count(), "GPU").text, device_description().text,
                           counted(device_threads(), "thread").text);
    if (with_bandwidth)
        phrase_add(&own, "; a copy there reads and writes %.1f GB/s", measure_bandwidth() / 1e9);
    SCOPED_MEMORY phrase *all = allocate(comm_rank() == 0 ? comm_size() : 0, sizeof *all);
    if (!all_ok()) return;
    MPI_Gather(&own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, 0, MPI_COMM_WORLD);
    for (int rank = 0; comm_rank() == 0 && rank < comm_size(); rank++)
        log_line("%s", all[rank].text);
}
