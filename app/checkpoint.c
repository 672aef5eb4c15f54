#include "checkpoint.h"

#include "io/formats.h"
#include "io/output.h"
#include "io/stored.h"
#include "signature.h"

#include <string.h>
#include <unistd.h>

static const char STATE_GROUP[] = "state";

phrase kept_path(const planned_step *one, int index)
{
    return phrase_of("%s/%s/%s", KEPT_GROUP, one->name, one->op->values[index].name);
}

phrase saved_path(const planned_step *one, int index)
{
    return phrase_of("%s/%s", one->name, one->op->values[index].name);
}

static phrase stored_path(const planned_step *one, int index)
{
    return one->save ? saved_path(one, index) : kept_path(one, index);
}

/* The step that has this signature. With `is_strict`, it is a failure if there is none. */
static planned_step *signed_step(plan *job, const char *signature, bool is_strict)
{
    int64_t number = 0;
    const char *place = signature + strcspn(signature, "0123456789");
    scan_integer(place, &number);
    planned_step *one = number >= 1 && number <= job->step_count ? &job->steps[number - 1] : NULL;
    if (one && strncmp(signature, one->signature, strlen(one->signature)) == 0) return one;
    if (is_strict)
        fail(BAD_INPUT, "it is from another job: in step %.*s, %s", (int)strcspn(place, "\n"),
             place,
             one ? signature_difference(signature, one->signature).text : "which this deck lacks");
    return NULL;
}

static void forget_from(plan *job, planned_step *first)
{
    for (planned_step *one = first; one < job->steps + job->step_count; one++)
        one->earlier = (earlier_work){0};
}

static void look_in_part(plan *job, const workspace *files, int part)
{
    SCOPED(stored_file) file = stored_open(part_path(files, part).text);
    SCOPED(list) names = stored_members(file, "/");
    for (int64_t member = 0; member < names.count && !failed(); member++) {
        const phrase *name = (phrase *)names.items + member;
        SCOPED(attributes) facts = stored_attributes(file, name->text);
        const char *signature = find_attribute(&facts, SIGNATURE, ATTRIBUTE_TEXT);
        planned_step *one = signature ? signed_step(job, signature, part != PARTIAL_FILE) : NULL;
        if (!one) continue;
        const char *last_line = signature + strlen(one->signature);
        int64_t limits = 0;
        scan_integer(last_line + strcspn(last_line, "0123456789"), &limits);
        if (one->earlier.is_finished && one->earlier.limits != limits) forget_from(job, one);
        one->earlier = (earlier_work){true, part, .is_cut_short = strstr(last_line, CUT_SHORT),
                                      (uint32_t)limits};
        for (int i = 0; i < MOST_VALUES && one->op->values[i].name; i++)
            one->earlier.stored_values |= stored_has(file, stored_path(one, i).text) << i;
    }
}

static void look_at_state(plan *job, const char *path, bool is_strict)
{
    SCOPED(stored_file) file = stored_open(path);
    SCOPED(attributes) facts = stored_attributes(file, "/");
    const char *signature = find_attribute(&facts, SIGNATURE, ATTRIBUTE_TEXT);
    const bool has_state = stored_has(file, STATE_GROUP);
    planned_step *one = signature ? signed_step(job, signature, is_strict && has_state) : NULL;
    if (one) one->earlier.has_state = has_state;
}

/* The partial file is no checkpoint, so whatever in it does not fit is passed over. So is the state
 * of a step that has failed, and may since have been corrected. */
static bool look_for_work(plan *job, workspace *files)
{
    if (access(files->partial, F_OK) == 0) look_in_part(job, files, PARTIAL_FILE);
    take_failure();
    for (int part = 0; part < files->parts && !failed(); part++) look_in_part(job, files, part);
    const bool has_state = access(files->state, F_OK) == 0;
    if (has_state && !failed())
        look_at_state(job, files->state, access(files->failure_mark, F_OK) != 0);
    if (failed()) {
        const failure cause = take_failure();
        fail(cause.code, "cannot resume from %s: %s. To start again, leave out --resume",
             files->folder, cause.message);
    }
    bool found = has_state;
    for (int i = 0; i < job->step_count; i++) found |= job->steps[i].earlier.is_finished;
    return found;
}

/* From the last step back: one runs if it is unfinished, or if a step that runs needs a value that
 * it did not store. Sources are cheaper to run than to store. Returns a step whose other limits
 * could now give another result, if there is one. */
static planned_step *choose_steps(plan *job)
{
    for (int i = 0; i < job->step_count; i++) job->steps[i].needed_values = 0;
    for (int index = job->step_count - 1; index >= 0; index--) {
        planned_step *one = &job->steps[index];
        const earlier_work *earlier = &one->earlier;
        const int loadable = one->op->is_source ? 0 : earlier->stored_values;
        one->is_skipped = earlier->is_finished && !(one->needed_values & ~loadable);
        if (earlier->is_finished && earlier->limits != one->limits &&
            (earlier->is_cut_short || !one->is_skipped))
            return one;
        for (int i = 0; i < MOST_KEYS && !one->is_skipped; i++) {
            const value *input = one->step.arguments[i].value;
            if (!input) continue;
            planned_step *source = &job->steps[one->source_steps[i]];
            source->needed_values |= 1 << (input - source->values);
        }
    }
    return NULL;
}

bool find_checkpoint(plan *job, workspace *files)
{
    const bool found = comm_max(comm_rank() == 0 && look_for_work(job, files));
    if (!all_ok()) return false;
    for (int i = 0; i < job->step_count && found; i++)
        MPI_Bcast(&job->steps[i].earlier, sizeof(earlier_work), MPI_BYTE, 0, MPI_COMM_WORLD);
    for (planned_step *changed; (changed = choose_steps(job));) {
        const bool has_state = changed->earlier.has_state;
        forget_from(job, changed);
        changed->earlier.has_state = has_state;
    }
    for (planned_step *one = job->steps; one < job->steps + job->step_count; one++)
        one->earlier.is_finished &= one->is_skipped || one->op->is_source;
    return found;
}

void load_values(const workspace *files, planned_step *one)
{
    const path_text file = part_path(files, one->earlier.part);
    for (int i = 0; i < MOST_VALUES; i++) {
        if (!(one->needed_values >> i & 1)) continue;
        const phrase path = stored_path(one, i);
        one->values[i] = (value){0};
        describe_hdf5(file.text, path.text, &one->values[i]);
        if (all_ok()) load_hdf5(file.text, path.text, &one->values[i]);
        one->values[i].is_complete = all_ok();
    }
}

void save_state(workspace *files, const planned_step *one, record *state)
{
    if (!state && comm_max(comm_rank() == 0 && access(files->state, F_OK) == 0)) return;
    output out;
    SCOPED(attributes) facts = {0};
    set_text(&facts, SIGNATURE, one->signature);
    output_create(&out, files->scratch);
    output_group(&out, "/", &facts);
    if (state) output_record(&out, STATE_GROUP, state);
    if (output_close(&out) && workspace_commit(files->scratch, files->state) && comm_rank() == 0)
        unlink(files->failure_mark);
    locate_failure("checkpoint %s", files->state);
}

void load_state(const workspace *files, record *state)
{
    SCOPED(stored_file) file = stored_open(files->state);
    stored_record(file, STATE_GROUP, state);
}
