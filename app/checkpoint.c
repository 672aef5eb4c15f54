#include "checkpoint.h"

#include "io/h5_input.h"
#include "io/output.h"
#include "io/stored.h"
#include "ranks/log.h"
#include "seal.h"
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

/* What a search of the files has come upon. */
typedef struct {
    bool has_work, former_is_used, former_is_foreign;
} findings;

static void note(findings *found, bool is_former, bool fits)
{
    found->has_work |= fits;
    found->former_is_used |= is_former && fits;
    found->former_is_foreign |= is_former && !fits;
}

/* Only the job's own parts are a checkpoint. In other files, what does not fit is passed over. */
static void look_in_part(plan *job, const char *path, int source, findings *found)
{
    SCOPED(stored_file) file = stored_open(path);
    SCOPED(list) names = stored_members(file, "/");
    for (int64_t member = 0; member < names.count && !failed(); member++) {
        const phrase *name = (phrase *)names.items + member;
        SCOPED(attributes) facts = stored_attributes(file, name->text);
        const char *signature = find_attribute(&facts, SIGNATURE, ATTRIBUTE_TEXT);
        planned_step *one = signature ? signed_step(job, signature, source > PARTIAL_FILE) : NULL;
        if (signature) note(found, source < PARTIAL_FILE, one);
        if (!one) continue;
        const char *last_line = signature + strlen(one->signature);
        int64_t limits = 0;
        scan_integer(last_line + strcspn(last_line, "0123456789"), &limits);
        if (one->earlier.is_finished && one->earlier.limits != limits) forget_from(job, one);
        one->earlier = (earlier_work){.is_finished = true,
                                      .part = source,
                                      .is_cut_short = strstr(last_line, CUT_SHORT),
                                      .limits = (uint32_t)limits};
        for (int i = 0; i < MOST_VALUES && one->op->values[i].name; i++)
            one->earlier.stored_values |= stored_has(file, stored_path(one, i).text) << i;
    }
}

/* The state of a step that has failed is passed over too, since that may have been corrected. */
static void look_at_state(plan *job, const checkpoint_files *of, state_source source,
                          findings *found)
{
    SCOPED(stored_file) file = stored_open(of->state.text);
    SCOPED(attributes) facts = stored_attributes(file, "/");
    const char *signature = find_attribute(&facts, SIGNATURE, ATTRIBUTE_TEXT);
    const bool has_state = stored_has(file, STATE_GROUP);
    const bool is_strict =
        source == OWN_STATE && has_state && access(of->failure_mark.text, F_OK) != 0;
    planned_step *one = signature ? signed_step(job, signature, is_strict) : NULL;
    note(found, source == FORMER_STATE, one);
    found->has_work |= source == OWN_STATE;
    if (one && has_state) one->earlier.state = source;
}

/* A sealed file under a former name belongs to another output, which has that name today. */
static bool is_usable(const char *path, bool is_former, bool is_expected, findings *found)
{
    const bool is_there = file_exists(path);
    const seal_state seal = is_there ? check_seal(path) : SEAL_BROKEN;
    if (is_former) {
        found->former_is_foreign |= is_there && seal != SEAL_ABSENT;
        return seal == SEAL_ABSENT;
    }
    if (seal == SEAL_BROKEN && (is_there || is_expected) && !failed())
        warn("%s is %s, so its work is done again", path, is_there ? "damaged" : "missing");
    return seal != SEAL_BROKEN;
}

/* Collective, but only rank 0 reads what the files say. */
static findings look_for_work(plan *job, const workspace *files)
{
    findings found = {0};
    const job_files *names = &files->names;
    for (int source = oldest_source(files); source < names->own.parts; source++) {
        const path_text path = source_path(files, source);
        if (!is_usable(path.text, source<PARTIAL_FILE, source> PARTIAL_FILE, &found)) continue;
        if (comm_rank() == 0) look_in_part(job, path.text, source, &found);
    }
    if (is_usable(names->former.state.text, true, false, &found) && comm_rank() == 0)
        look_at_state(job, &names->former, FORMER_STATE, &found);
    if (is_usable(names->own.state.text, false, false, &found) && comm_rank() == 0)
        look_at_state(job, &names->own, OWN_STATE, &found);
    if (failed()) {
        const failure cause = take_failure();
        fail(cause.code, "cannot resume from %s: %s. To start again, leave out --resume",
             names->own.folder.text, cause.message);
    }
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
    const findings all = look_for_work(job, files);
    const bool found = comm_max(all.has_work);
    files->ends_former = all.former_is_used && !all.former_is_foreign;
    if (!all_ok()) return false;
    for (int i = 0; i < job->step_count && found; i++)
        MPI_Bcast(&job->steps[i].earlier, sizeof(earlier_work), MPI_BYTE, 0, MPI_COMM_WORLD);
    for (planned_step *changed; (changed = choose_steps(job));) {
        const state_source state = changed->earlier.state;
        forget_from(job, changed);
        changed->earlier.state = state;
    }
    for (planned_step *one = job->steps; one < job->steps + job->step_count; one++)
        one->earlier.is_finished &= one->is_skipped || one->op->is_source;
    return found;
}

void load_values(const workspace *files, planned_step *one)
{
    const path_text file = source_path(files, one->earlier.part);
    for (int i = 0; i < MOST_VALUES; i++) {
        if (!(one->needed_values >> i & 1)) continue;
        const phrase path = stored_path(one, i);
        value_free(&one->values[i]);
        one->values[i] = (value){0};
        const input_file stored = {file.text, path.text};
        describe_hdf5(&stored, &one->values[i]);
        if (all_ok()) load_hdf5(&stored, &one->values[i]);
        one->values[i].is_complete = all_ok();
    }
}

void save_state(workspace *files, const planned_step *one, record *state)
{
    const checkpoint_files *own = &files->names.own;
    if (!state && file_exists(own->state.text)) return;
    const path_text scratch = workspace_new_file(files);
    output out;
    SCOPED(attributes) facts = {0};
    set_text(&facts, SIGNATURE, one->signature);
    set_text(&facts, SEAL_ATTRIBUTE, SEAL_REMARK);
    output_create(&out, scratch.text);
    output_group(&out, "/", &facts);
    if (state) output_record(&out, STATE_GROUP, state);
    if (output_close(&out) && workspace_commit(scratch.text, own->state.text) && comm_rank() == 0)
        unlink(own->failure_mark.text);
    locate_failure("checkpoint %s", own->state.text);
}

void load_state(const workspace *files, const planned_step *one, record *state)
{
    const job_files *names = &files->names;
    SCOPED(stored_file) file =
        stored_open((one->earlier.state == OWN_STATE ? &names->own : &names->former)->state.text);
    stored_record(file, STATE_GROUP, state);
}
