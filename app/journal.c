#include "journal.h"

#include "checkpoint.h"
#include "keys.h"
#include "seal.h"
#include "signature.h"

#include <string.h>

static void begin_draft(journal *to)
{
    if (to->is_drafting) return;
    to->is_drafting = true;
    to->files->draft = workspace_new_file(to->files);
    output_create(&to->draft, to->files->draft.text);
    output_group(&to->draft, "/", to->provenance);
}

static bool end_draft(journal *to, const char *status, bool is_output)
{
    output_remark(&to->draft, "/", "status", status);
    if (!is_output) output_remark(&to->draft, "/", SEAL_ATTRIBUTE, SEAL_REMARK);
    to->is_drafting = false;
    return output_close(&to->draft);
}

static bool is_in_draft(const journal *to, const planned_step *one)
{
    return one->earlier.is_finished && one->earlier.part == to->files->names.own.parts;
}

void journal_step(journal *to, planned_step *one, const step_times *times, bool has_finished)
{
    const operation *op = one->op;
    output *out = &to->draft;
    begin_draft(to);
    set_text(&one->step.facts, "op", op->name);
    set_real(&one->step.facts, "seconds", times->seconds);
    output_group(out, one->name, &one->step.facts);
    one->is_written = !failed();

    SCOPED(attributes) parameters = {0};
    for (int i = 0; op->keys[i].name; i++)
        store_argument(&op->keys[i], &one->step.arguments[i], &parameters);
    set_boolean(&parameters, step_keys[SAVE_KEY].name, one->save);
    output_group(out, phrase_of("%s/parameters", one->name).text, &parameters);

    SCOPED(attributes) phases = {0};
    for (int i = 0; i < MOST_PHASES && op->phases[i]; i++)
        set_attribute(&phases, op->phases[i], ATTRIBUTE_REAL, 3, times->phases[i]);
    output_group(out, phrase_of("%s/timers", one->name).text, &phases);

    for (int i = 0; i < MOST_VALUES && (one->save || !has_finished); i++)
        if (one->values[i].is_complete) output_value(out, saved_path(one, i).text, &one->values[i]);
    SCOPED(list) signature = {0};
    const phrase limits =
        phrase_of(LIMITS_LINE "%u%s", one->limits, one->step.is_cut_short ? CUT_SHORT : "");
    append_text(&signature, one->signature, strlen(one->signature));
    append_text(&signature, limits.text, strlen(limits.text) + 1);
    if (has_finished) output_remark(out, one->name, SIGNATURE, signature.items);
    one->earlier =
        (earlier_work){.is_finished = all_ok() && has_finished, to->files->names.own.parts};
}

static void keep_values(journal *to, planned_step *one, int next)
{
    bool has_group = false;
    for (int i = 0; i < MOST_VALUES && !one->save && !one->op->is_source; i++) {
        if (!one->values[i].is_complete || one->last_use[i] < next) continue;
        if (!has_group)
            output_group(&to->draft, phrase_of("%s/%s", KEPT_GROUP, one->name).text,
                         &(attributes){0});
        has_group = true;
        output_value(&to->draft, kept_path(one, i).text, &one->values[i]);
    }
}

static bool commit_part(workspace *files)
{
    checkpoint_files *own = &files->names.own;
    const bool is_done = workspace_commit(files->draft.text, part_path(own, own->parts).text);
    own->parts += is_done;
    return is_done;
}

/* A value that finds no room is left out, and its step would run again. */
void journal_commit(journal *to, int next)
{
    if (!to->is_drafting) return;
    output_group(&to->draft, KEPT_GROUP, &(attributes){0});
    for (int i = 0; i < next; i++)
        if (is_in_draft(to, &to->job->steps[i])) keep_values(to, &to->job->steps[i], next);
    const failure of_values = take_failure();
    if (end_draft(to, "stopped", false)) commit_part(to->files);
    restore_failure(&of_values);
    locate_failure("checkpoint %s", to->files->names.own.folder.text);
}

/* A part may have lain on disk for days since it was written, or last checked. */
static bool assemble(journal *to, const char *status, bool is_output)
{
    const int oldest = oldest_source(to->files), sources = to->files->names.own.parts - oldest;
    SCOPED_MEMORY path_text *paths = allocate_zeroed(sources, sizeof *paths);
    SCOPED(list) copies = {0};
    for (int i = 0; i < to->job->step_count && all_ok(); i++) {
        const planned_step *one = &to->job->steps[i];
        if (!one->earlier.is_finished && !one->is_written) continue;
        path_text *path = &paths[one->earlier.part - oldest];
        if (!*path->text) {
            *path = source_path(to->files, one->earlier.part);
            if (check_seal(path->text) == SEAL_BROKEN)
                fail(STEP_FAILED, "%s is damaged; run again with --resume to do its work again",
                     path->text);
        }
        LIST_APPEND(&copies, group_copy, path->text, one->name);
    }
    if (!all_ok()) return false;
    begin_draft(to);
    return end_draft(to, status, is_output) &&
           output_copy_groups(&to->draft, copies.items, copies.count);
}

bool journal_finish(journal *to, int end, const failure *cause, bool is_worth_keeping)
{
    workspace *files = to->files;
    const bool is_complete = cause->code == JOB_FINISHED;
    const char *status = is_complete ? "complete" : "failed";
    bool is_whole = to->is_drafting;
    for (const planned_step *one = to->job->steps; one < to->job->steps + to->job->step_count;
         one++)
        is_whole &= !one->earlier.is_finished || is_in_draft(to, one);
    if (!is_complete && to->is_drafting && end < to->job->step_count)
        output_remark(&to->draft, to->job->steps[end].name, "error", cause->message);

    bool is_sound = !to->is_drafting || (end_draft(to, status, is_whole && is_complete) &&
                                         (is_whole || commit_part(files)));
    if (is_sound && is_worth_keeping && !is_whole) is_sound = assemble(to, status, is_complete);
    locate_failure("%s", files->names.given.text);
    const bool is_kept = is_sound && is_worth_keeping && workspace_publish(files, is_complete);
    if (!is_complete) workspace_mark_failure(files);
    return is_kept;
}
