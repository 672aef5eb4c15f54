#include "journal.h"

#include "checkpoint.h"
#include "keys.h"
#include "seal.h"
#include "signature.h"
#include "step_reader.h"

static void begin_draft(journal *to)
{
    if (to->has_draft) return;
    to->has_draft = true;
    to->files->draft = workspace_new_file(to->files);
    output_create(&to->draft, to->files->draft.text);
    output_group(&to->draft, "/", to->provenance);
    const attributes *variables = &to->job->top.variables.values;
    if (variables->first) output_group(&to->draft, job_keys[VARIABLES_KEY].name, variables);
}

/* What a draft is closed as. Any but the output may be read by --resume, and will be sealed. */
typedef enum { AS_OUTPUT, AS_PARTIAL_FILE, AS_PART } draft_role;

static bool end_draft(journal *to, draft_role role)
{
    static const char *const statuses[] = {
        [AS_OUTPUT] = "complete", [AS_PARTIAL_FILE] = "failed", [AS_PART] = "stopped"};
    output_remark(&to->draft, "/", "status", statuses[role]);
    if (role != AS_OUTPUT) output_remark(&to->draft, "/", SEAL_ATTRIBUTE, SEAL_REMARK);
    to->has_draft = false;
    return output_close(&to->draft);
}

static bool is_in_draft(const journal *to, const planned_step *one)
{
    return one->earlier.is_finished && one->earlier.part == to->files->names.own.parts;
}

static void write_details(output *out, const char *path, planned_step *one, const step_times *times,
                          bool with_values)
{
    SCOPED(attributes) parameters = {0};
    for (int i = 0; i < one->step.key_count; i++)
        store_argument(&one->step.keys[i], &one->step.arguments[i], &parameters);
    set_boolean(&parameters, step_keys[SAVE_KEY].name, one->save);
    if (one->expectation)
        store_argument(&step_keys[EXPECT_KEY], one->expectation->step.given, &parameters);
    output_group(out, phrase_of("%s/parameters", path).text, &parameters);

    SCOPED(attributes) phases = {0};
    for (int i = 0; i < times->by_phase.count; i++) {
        const phase_time *phase = &times->by_phase.phases[i];
        set_attribute(&phases, phase->name, ATTRIBUTE_REAL, COUNT_OF(phase->spread), phase->spread);
    }
    output_group(out, phrase_of("%s/timers", path).text, &phases);

    if (one->loop) output_table(out, phrase_of("%s/table", path).text, &one->loop->table);
    for (int i = 0; i < one->step.value_count && with_values; i++)
        if (comm_min(one->step.values[i]->is_complete))
            output_value(out, phrase_of("%s/%s", path, one->step.entries[i].name).text,
                         one->step.values[i]);
}

static attributes facts_of(const planned_step *one, const step_times *times)
{
    attributes made = {0};
    copy_attributes(&made, &one->step.facts);
    /* Next, since only some ranks may have it already, and all must write in one order. */
    set_real(&made, "seconds", times->seconds);
    set_text(&made, "op", one->step.op->name);
    return made;
}

void journal_snapshot(journal *to, const char *path, planned_step *one, const step_times *times)
{
    begin_draft(to);
    SCOPED(attributes) facts = facts_of(one, times);
    output_group(&to->draft, path, &facts);
    write_details(&to->draft, path, one, times, true);
}

void journal_step(journal *to, planned_step *one, const step_times *times, bool has_finished)
{
    output *out = &to->draft;
    const int part = to->files->names.own.parts,
              first_part = one->loop && one->loop->has_snapshots ? one->earlier.first_part : part;
    begin_draft(to);
    SCOPED(attributes) facts = facts_of(one, times);
    if (first_part < part) set_integer(&facts, FIRST_PART, first_part);
    output_group(out, one->name, &facts);
    one->is_written = !failed();
    write_details(out, one->name, one, times, one->save || !has_finished);
    SCOPED(list) signature = signature_text(one, true);
    SCOPED(attributes) signed_facts = {0};
    if (!failed()) set_text(&signed_facts, SIGNATURE, signature.items);
    if (has_finished) output_group(out, one->name, &signed_facts);
    one->earlier = (earlier_work){
        .is_finished = all_ok() && has_finished, .part = part, .first_part = first_part};
}

static void keep_values(journal *to, planned_step *one, int next)
{
    bool has_group = false;
    for (int i = 0; i < one->step.value_count && !one->save && !one->step.op->is_source; i++) {
        if (!one->step.values[i]->is_complete || one->uses[i].last_use < next) continue;
        if (!has_group)
            output_group(&to->draft, phrase_of("%s/%s", KEPT_GROUP, one->name).text,
                         &(attributes){0});
        has_group = true;
        output_value(&to->draft, kept_path(one, i).text, one->step.values[i]);
    }
}

static bool commit_draft(journal *to)
{
    workspace *files = to->files;
    checkpoint_files *own = &files->names.own;
    const bool is_done = end_draft(to, AS_PART) &&
                         workspace_commit(files->draft.text, part_path(own, own->parts).text);
    /* What the draft held is lost. */
    FOR_ALL(one, to->job->top.steps, to->job->top.step_count)
        if (!is_done && one->earlier.part == own->parts)
            one->earlier.is_finished = one->is_written = false;
    own->parts += is_done;
    return is_done;
}

/* A value that finds no room is left out, and its step would run again. */
void journal_commit(journal *to, int next)
{
    if (!to->has_draft) return;
    output_group(&to->draft, KEPT_GROUP, &(attributes){0});
    for (int i = 0; i < next; i++)
        if (is_in_draft(to, &to->job->top.steps[i])) keep_values(to, &to->job->top.steps[i], next);
    const failure of_values = take_failure();
    commit_draft(to);
    restore_failure(&of_values);
    locate_failure("checkpoint %s", to->files->names.own.folder.text);
}

/* A part may have lain on disk for days since it was written, or last checked. */
static bool assemble(journal *to, draft_role role)
{
    const int oldest = oldest_source(to->files), sources = to->files->names.own.parts - oldest;
    SCOPED_MEMORY path_text *paths = allocate_zeroed(sources, sizeof *paths);
    SCOPED(list) copies = {0};
    for (int i = 0; i < to->job->top.step_count && all_ok(); i++) {
        const planned_step *one = &to->job->top.steps[i];
        if (!one->earlier.is_finished && !one->is_written) continue;
        for (int part = one->earlier.part; part >= one->earlier.first_part && all_ok(); part--) {
            path_text *path = &paths[part - oldest];
            if (!*path->text) {
                *path = source_path(to->files, part);
                if (check_seal(path->text) == SEAL_BROKEN)
                    fail(STEP_FAILED, "%s is damaged; run again with --resume to do its work again",
                         path->text);
            }
            LIST_APPEND(&copies, group_copy, path->text, one->name, part < one->earlier.part);
        }
    }
    if (!all_ok()) return false;
    begin_draft(to);
    return end_draft(to, role) && output_copy_groups(&to->draft, copies.items, copies.count);
}

/* Where the finished steps are. */
typedef enum { ALL_IN_DRAFT, ALL_IN_PARTS, IN_DRAFT_AND_PARTS } whereabouts;

static whereabouts whereabouts_of_steps(const journal *to)
{
    if (!to->has_draft) return ALL_IN_PARTS;
    for (const planned_step *one = to->job->top.steps;
         one < to->job->top.steps + to->job->top.step_count; one++)
        if ((one->earlier.is_finished && !is_in_draft(to, one)) ||
            (one->is_written && one->earlier.first_part < one->earlier.part))
            return IN_DRAFT_AND_PARTS;
    return ALL_IN_DRAFT;
}

/* Leaves all finished steps in one closed draft. */
static bool gather_steps(journal *to, draft_role role)
{
    const whereabouts place = whereabouts_of_steps(to);
    if (place == ALL_IN_DRAFT) return end_draft(to, role);
    return (place == ALL_IN_PARTS || commit_draft(to)) && assemble(to, role);
}

static void set_draft_aside(journal *to)
{
    const whereabouts place = whereabouts_of_steps(to);
    if (place == ALL_IN_DRAFT) end_draft(to, AS_PARTIAL_FILE);
    if (place == IN_DRAFT_AND_PARTS) commit_draft(to);
}

bool journal_finish(journal *to, job_ending ending, int end, const char *error)
{
    if (ending == ENDED_STOPPED) return false;
    const bool is_complete = ending == ENDED_COMPLETE;
    if (!is_complete && to->has_draft && end < to->job->top.step_count)
        output_remark(&to->draft, to->job->top.steps[end].name, "error", error);
    if (ending == ENDED_EMPTY_HANDED) set_draft_aside(to);
    const bool is_gathered =
        ending != ENDED_EMPTY_HANDED && gather_steps(to, is_complete ? AS_OUTPUT : AS_PARTIAL_FILE);
    locate_failure("%s", to->files->names.given.text);
    const bool is_published = is_gathered && workspace_publish(to->files, is_complete);
    if (!is_complete) workspace_mark_failure(to->files);
    return is_published;
}
