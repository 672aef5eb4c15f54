#include "loop_state.h"

#include "io/h5_input.h"
#include "io/stored.h"

static planned_step *step_at(const loop *of, int index)
{
    return index < 0 ? &of->inside.carried[-1 - index] : &of->inside.steps[index];
}

static phrase path_of_step(const char *path, const planned_step *one)
{
    return phrase_of("%s/steps/%s", path, one->name);
}

static phrase path_of_value(const char *path, const planned_step *one, int index)
{
    return phrase_of("%s/%s", path_of_step(path, one).text, one->step.entries[index].name);
}

void write_loop_state(output *out, const char *path, planned_step *one, record *innermost)
{
    const loop *own = one->loop;
    SCOPED(attributes) position = {0};
    set_integer(&position, "pass", own->pass);
    set_integer(&position, "step", own->step);
    output_group(out, path, &position);
    output_table(out, phrase_of("%s/table", path).text, &own->table);
    for (int index = -own->inside.carried_count; index < own->step; index++) {
        const planned_step *done = step_at(own, index);
        output_group(out, path_of_step(path, done).text, &done->step.facts);
        for (int i = 0; i < done->step.value_count && !done->step.op->is_source; i++)
            if (done->step.values[i]->is_complete)
                output_value(out, path_of_value(path, done, i).text, done->step.values[i]);
    }
    planned_step *running = own->step < own->inside.step_count ? step_at(own, own->step) : NULL;
    const phrase inner = phrase_of("%s/%s", path, INNER_STATE);
    if (running && running->loop && running->loop->is_running)
        write_loop_state(out, inner.text, running, innermost);
    else if (innermost)
        output_record(out, inner.text, innermost);
}

void read_loop_state(const char *file, const char *path, planned_step *one)
{
    loop *own = one->loop;
    SCOPED(stored_file) stored = stored_open(file);
    SCOPED(attributes) position = stored_attributes(stored, path);
    const int64_t *pass = find_list(&position, "pass", ATTRIBUTE_INTEGER, 1),
                  *step = find_list(&position, "step", ATTRIBUTE_INTEGER, 1);
    if (!pass || !step || *step > own->inside.step_count)
        fail(BAD_INPUT, "%s holds no state of this loop", file);
    own->table = stored_table(stored, phrase_of("%s/table", path).text);
    if (!all_ok()) return;
    own->table.rows = own->pass = *pass;
    own->step = (int)*step;
    for (int index = -own->inside.carried_count; index < own->step; index++) {
        planned_step *done = step_at(own, index);
        attributes_free(&done->step.facts);
        done->step.facts = stored_attributes(stored, path_of_step(path, done).text);
        done->fingerprint.count = 0;
        for (int i = 0; i < done->step.value_count; i++) {
            const phrase place = path_of_value(path, done, i);
            if (comm_max(stored_has(stored, place.text)))
                restore_value(file, place.text, done->step.values[i]);
        }
    }
}
