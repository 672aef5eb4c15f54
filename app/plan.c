#include "plan.h"

#include "keys.h"
#include "operations.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_NAME = 200 };

const key job_keys[JOB_KEYS] = {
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
};

const key step_keys[STEP_KEYS] = {
    [NAME_KEY] = {"name", KEY_TEXT, "what later steps and the output call this step"},
    [OP_KEY] = {"op", KEY_TEXT, "the operation"},
    [SAVE_KEY] = {"save", KEY_BOOLEAN,
                  "store the step's values; by default true, except for read and the generators",
                  .optional = true},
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
    locate_at_key(one, at_fault ? one->step.op->keys[at_fault - one->step.arguments].name : NULL);
}

void locate_at_job_key(const plan *made, int index)
{
    locate_at(place_in(made->top, job_keys[index].name));
}

typedef struct {
    const key *keys;
    int count;
} key_table;

static bool has_key(key_table table, const char *name)
{
    for (int i = 0; i < table.count; i++)
        if (strcasecmp(table.keys[i].name, name) == 0) return true;
    return false;
}

/* Fails on the first key that is in neither table, and returns it. */
static const char *unknown_key(const section *within, key_table table, key_table other_table)
{
    const setting *given = within->settings.items, *const end = given + within->settings.count;
    while (given < end && (has_key(table, given->key) || has_key(other_table, given->key))) given++;
    if (given == end) return NULL;

    suggestion search = {.word = given->key};
    for (int i = 0; i < table.count; i++) suggestion_consider(&search, table.keys[i].name);
    for (int i = 0; i < other_table.count; i++)
        suggestion_consider(&search, other_table.keys[i].name);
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
    for (int i = 0; i < from->step.value_count; i++) {
        if (from->step.values[i]->kind == NO_VALUE) continue;
        if (strcasecmp(from->step.entries[i].name, search.word) != 0) {
            suggestion_consider(&search, from->step.entries[i].name);
            continue;
        }
        given->value = from->step.values[i];
        made->steps[index].sources[given - made->steps[index].step.given] =
            (value_place){source, i};
        from->uses[i].last_use = index;
        return value_suits(given->value, spec) ||
               fail(BAD_INPUT, "%s must be a %s value, but '%s' is %s", spec->name,
                    kinds_text(spec->kinds, spec->record_type).text, name,
                    value_text(given->value).text);
    }
    return fail(BAD_INPUT, "step '%s' has no value '%s' (%s)", from->name, search.word,
                suggestion_text(&search).text);
}

bool plan_step(planned_step *one)
{
    if (one->is_planned || !step_can_be_planned(&one->step)) return true;
    one->is_planned = true;
    return step_plan(&one->step);
}

/* Reads the keys that every step has. */
static bool identify_step(plan *made, int index, int ranks)
{
    planned_step *one = &made->steps[index];
    argument name = {0}, op_name = {0}, save = {0};
    if (!read_step_key(one, &step_keys[NAME_KEY], &name)) return false;
    if (!check_name(made, index, name.text)) {
        locate_at_key(one, step_keys[NAME_KEY].name);
        return false;
    }
    one->name = name.text;
    if (!read_step_key(one, &step_keys[OP_KEY], &op_name)) return false;
    const operation *op = find_operation(op_name.text);
    if (!op || !step_create(&one->step, op, ranks)) {
        locate_at_key(one, step_keys[OP_KEY].name);
        return false;
    }
    locate_at_key(one, unknown_key(one->written, (key_table){op->keys, one->step.key_count},
                                   (key_table){step_keys, STEP_KEYS}));
    if (failed() || !read_step_key(one, &step_keys[SAVE_KEY], &save)) return false;
    one->save = save.set ? save.integer : !op->is_source;
    return true;
}

static bool add_step(plan *made, int index, int ranks)
{
    planned_step *one = &made->steps[index];
    if (!identify_step(made, index, ranks)) return false;
    one->sources = allocate_zeroed(one->step.key_count, sizeof *one->sources);
    for (int i = 0; i < one->step.key_count && !failed(); i++) {
        const key *spec = &one->step.op->keys[i];
        argument *given = &one->step.given[i];
        if (!read_step_key(one, spec, given)) return false;
        if (spec->type == KEY_VALUE && given->set && !link_value(made, index, spec, given)) {
            locate_at_key(one, spec->name);
            return false;
        }
    }
    step_add_values(&one->step);
    one->uses = allocate(one->step.value_count, sizeof *one->uses);
    for (int i = 0; one->uses && i < one->step.value_count; i++)
        one->uses[i] = (value_use){.last_use = index};
    if (!failed() && plan_step(one)) return true;
    locate_in_step(one);
    return false;
}

bool plan_job(plan *made, const deck *written)
{
    static const key structure = {"steps"};
    *made = (plan){.top = &written->top};
    locate_at(place_in(made->top, unknown_key(made->top, (key_table){job_keys, JOB_KEYS},
                                              (key_table){&structure, 1})));
    argument arguments[JOB_KEYS] = {0};
    for (int i = 0; i < JOB_KEYS && !failed(); i++) {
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
        add_step(made, made->step_count, ranks);
    }
    return !failed();
}

void plan_free(plan *made)
{
    for (int i = 0; i < made->step_count; i++) {
        planned_step *one = &made->steps[i];
        for (int64_t line = 0; line < one->signature.count; line++)
            release(((signature_line *)one->signature.items)[line].text);
        list_free(&one->signature);
        release(one->sources);
        release(one->uses);
        step_free(&one->step);
    }
    release(made->steps);
    *made = (plan){0};
}
