#include "plan.h"

#include "keys.h"
#include "operations.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_NAME = 200 };

const key job_keys[] = {
    [OUTPUT_KEY] = {"output", KEY_TEXT, "the HDF5 file to write; missing folders are made"},
    [DEVICE_KEY] = {"device", KEY_CHOICE, "where kernels run; auto takes a GPU if there is one",
                    "auto", .choices = (const char *const[]){"auto", "cpu", "gpu", NULL}},
    [TIME_LIMIT_KEY] = {"time_limit", KEY_DURATION, "stop after this long, for --resume to go on",
                        .optional = true, .above_least = true, .greatest = INFINITY},
    [CHECKPOINT_KEY] = {"checkpoint_every", KEY_DURATION,
                        "save a running solve this often; 0 is at every opportunity",
                        .optional = true},
    [MEMORY_KEY] = {"memory", KEY_BYTES,
                    "what the job may use of each node; by default, what the system allows it",
                    .optional = true},
    {0},
};

const key step_keys[] = {
    [NAME_KEY] = {"name", KEY_TEXT, "what later steps and the output call this step"},
    [OP_KEY] = {"op", KEY_TEXT, "the operation"},
    [SAVE_KEY] = {"save", KEY_BOOLEAN,
                  "store the step's values; by default true, except for read and the generators",
                  .optional = true},
    {0},
};

/* The place of a key, or of its section if it was left out. */
static place place_in(const section *within, const char *name)
{
    const setting *given = name ? find_setting(within, name) : NULL;
    return given ? given->place : within->place;
}

static void locate_at_key(const planned_step *one, const char *name)
{
    if (one->name) locate_failure("step '%s'", one->name);
    locate_at(place_in(one->written, name));
}

void locate_in_step(const planned_step *one)
{
    const argument *at_fault = one->step.at_fault;
    locate_at_key(one, at_fault ? one->op->keys[at_fault - one->step.arguments].name : NULL);
}

void locate_at_job_key(const plan *made, int index)
{
    locate_at(place_in(made->top, job_keys[index].name));
}

static bool has_key(const key *table, const char *name)
{
    while (table->name && strcasecmp(table->name, name) != 0) table++;
    return table->name;
}

/* Fails on the first key that is in neither table, and returns it. */
static const char *unknown_key(const section *within, const key *table, const key *other_table)
{
    const setting *given = within->settings.items, *const end = given + within->settings.count;
    while (given < end && (has_key(table, given->key) || has_key(other_table, given->key))) given++;
    if (given == end) return NULL;

    suggestion search = {.word = given->key};
    for (; table->name; table++) suggestion_consider(&search, table->name);
    for (; other_table->name; other_table++) suggestion_consider(&search, other_table->name);
    phrase advice = suggestion_text(&search);
    if (given->form == NOTHING && strpbrk(given->key, ":="))
        advice = phrase_of("write 'key: value', with a space");
    if (*given->key >= '0' && *given->key <= '9')
        advice = phrase_of("a comma ends a value: use a decimal point, or [ ] around a list");
    fail(BAD_INPUT, "unknown key '%s' (%s)", given->key, advice.text);
    return given->key;
}

static bool read_step_key(planned_step *one, const key *spec, argument *result)
{
    if (read_argument(spec, find_setting(one->written, spec->name), result)) return true;
    locate_at_key(one, spec->name);
    return false;
}

static int find_step(const plan *made, int before, const char *name, size_t length)
{
    for (int i = before - 1; i >= 0; i--)
        if (strncmp(made->steps[i].name, name, length) == 0 && !made->steps[i].name[length])
            return i;
    return -1;
}

static bool check_name(const plan *made, int index, const char *name)
{
    const size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz"
                                       "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
    if (name[length] || (*name >= '0' && *name <= '9') || length > LONGEST_NAME)
        return fail(BAD_INPUT,
                    "the name '%s' must be at most %d letters, digits and underscores, and not "
                    "start with a digit",
                    name, LONGEST_NAME);
    const int earlier = find_step(made, index, name, length);
    return earlier < 0 || fail(BAD_INPUT, "the name '%s' is used twice, first on line %d", name,
                               made->steps[earlier].written->place.line);
}

/* A word that is a number may be spelt in any way. */
static bool is_reserved_word(const char *word, const char *text)
{
    double meant = 0, given = 0;
    const char *end = scan_real(word, &meant) ? scan_real(text, &given) : NULL;
    return end ? !*end && given == meant : strcasecmp(text, word) == 0;
}

/* Resolves STEP or STEP.VALUE, and notes that the value lives until this step. */
static bool link_value(plan *made, int index, const key *spec, argument *given)
{
    const char *name = given->text;
    const size_t length = strcspn(name, ".");
    const int source = find_step(made, index, name, length);
    if (spec->word && is_reserved_word(spec->word, name)) {
        given->text = spec->word;
        return source < 0 || fail(BAD_INPUT, "'%s' is a reserved word of %s, so rename that step",
                                  name, spec->name);
    }
    if (source < 0) {
        suggestion search = {.word = name};
        for (int i = 0; i < index; i++) suggestion_consider(&search, made->steps[i].name);
        if (spec->word) suggestion_consider(&search, spec->word);
        return fail(BAD_INPUT, "%s names '%s', which is no earlier step (%s)", spec->name, name,
                    suggestion_text(&search).text);
    }

    planned_step *from = &made->steps[source];
    suggestion search = {.word = name[length] ? name + length + 1 : "result"};
    for (int i = 0; i < MOST_VALUES && from->op->values[i].name; i++) {
        if (from->values[i].kind == NO_VALUE) continue;
        if (strcasecmp(from->op->values[i].name, search.word) != 0) {
            suggestion_consider(&search, from->op->values[i].name);
            continue;
        }
        given->value = &from->values[i];
        made->steps[index].source_steps[spec - made->steps[index].op->keys] = source;
        from->last_use[i] = index;
        return (given->value->kind & spec->kinds) ||
               fail(BAD_INPUT, "%s must be a %s value, but '%s' is %s", spec->name,
                    kinds_text(spec->kinds).text, name, value_text(given->value).text);
    }
    return fail(BAD_INPUT, "step '%s' has no value '%s' (%s)", from->name, search.word,
                suggestion_text(&search).text);
}

bool plan_step(planned_step *one)
{
    for (int i = 0; i < MOST_KEYS; i++) {
        const value *input = one->step.arguments[i].value;
        if (one->is_planned || (input && !value_has_shape(input))) return true;
    }
    one->is_planned = true;
    one->op->plan(&one->step);
    return !failed();
}

/* Reads the keys that every step has. */
static bool identify_step(plan *made, int index)
{
    planned_step *one = &made->steps[index];
    argument name = {0}, op = {0}, save = {0};
    if (!read_step_key(one, &step_keys[NAME_KEY], &name)) return false;
    if (!check_name(made, index, name.text)) {
        locate_at_key(one, step_keys[NAME_KEY].name);
        return false;
    }
    one->name = name.text;
    if (!read_step_key(one, &step_keys[OP_KEY], &op)) return false;
    one->op = find_operation(op.text);
    locate_at_key(one, one->op ? unknown_key(one->written, one->op->keys, step_keys)
                               : step_keys[OP_KEY].name);
    if (failed() || !read_step_key(one, &step_keys[SAVE_KEY], &save)) return false;
    one->save = save.set ? save.integer : !one->op->is_source;
    return true;
}

static bool add_step(plan *made, int index)
{
    planned_step *one = &made->steps[index];
    if (!identify_step(made, index)) return false;
    for (int i = 0; one->op->keys[i].name; i++) {
        const key *spec = &one->op->keys[i];
        argument *given = &one->step.arguments[i];
        if (!read_step_key(one, spec, given)) return false;
        if (spec->type == KEY_VALUE && given->set && !link_value(made, index, spec, given)) {
            locate_at_key(one, spec->name);
            return false;
        }
    }
    for (int i = 0; i < MOST_VALUES; i++) {
        one->values[i].kind = one->op->values[i].kinds;
        one->step.values[i] = &one->values[i];
        one->last_use[i] = index;
    }
    if (plan_step(one)) return true;
    locate_in_step(one);
    return false;
}

bool plan_job(plan *made, const deck *written)
{
    static const key structure[] = {{"steps"}, {0}};
    *made = (plan){.top = &written->top};
    locate_at(place_in(made->top, unknown_key(made->top, job_keys, structure)));
    argument arguments[COUNT_OF(job_keys)] = {0};
    for (int i = 0; job_keys[i].name && !failed(); i++) {
        read_argument(&job_keys[i], find_setting(made->top, job_keys[i].name), &arguments[i]);
        locate_at_job_key(made, i);
    }
    if (failed()) return false;
    made->output = arguments[OUTPUT_KEY].text;
    made->device = (device_choice)arguments[DEVICE_KEY].integer;
    made->time_limit = arguments[TIME_LIMIT_KEY].set ? arguments[TIME_LIMIT_KEY].real : INFINITY;
    made->checkpoint_every =
        arguments[CHECKPOINT_KEY].set ? arguments[CHECKPOINT_KEY].real : INFINITY;
    made->node_memory = arguments[MEMORY_KEY].integer;
    return true;
}

bool plan_steps(plan *made, const deck *written, int ranks)
{
    if (!written->steps.count) {
        fail(BAD_INPUT, "the list of 'steps' is missing or empty");
        locate_at(place_in(made->top, "steps"));
    }
    made->steps = allocate_zeroed(written->steps.count, sizeof *made->steps);
    for (; made->step_count < written->steps.count && !failed(); made->step_count++) {
        made->steps[made->step_count].written = (section *)written->steps.items + made->step_count;
        made->steps[made->step_count].step.ranks = ranks;
        add_step(made, made->step_count);
    }
    return !failed();
}

void plan_free(plan *made)
{
    for (int i = 0; i < made->step_count; i++) {
        release(made->steps[i].signature);
        attributes_free(&made->steps[i].step.facts);
        for (int j = 0; j < MOST_VALUES; j++) value_free(&made->steps[i].values[j]);
    }
    release(made->steps);
    *made = (plan){0};
}
