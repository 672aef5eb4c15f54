#include "step_reader.h"

#include "deck.h"
#include "formulas/compute.h"
#include "input_files.h"
#include "keys.h"
#include "names.h"
#include "operations.h"

#include <string.h>

const key step_keys[STEP_KEYS] = {
    [NAME_KEY] = {"name", KEY_TEXT, "what later steps and the output call this step"},
    [OP_KEY] = {"op", KEY_TEXT, "the operation"},
    [SAVE_KEY] =
        {"save", KEY_BOOLEAN,
         "store the step's values; by default true, except for read, factor, the generators and a "
         "loop's steps",
         .optional = true},
    [EXPECT_KEY] = {"expect", KEY_FORMULA,
                    "fail unless this holds; the step's own attributes and values have bare names",
                    .optional = true},
};

bool open_steps(scope *of, const setting *steps)
{
    if (steps && steps->form != LIST)
        return fail(BAD_INPUT, "'steps' must be a list, with a dash before each step");
    if (!steps || !steps->count) return fail(BAD_INPUT, "the list of 'steps' is missing or empty");
    if (steps->count > MOST_STEPS)
        return fail(BAD_INPUT, "%d steps exceed the limit of %d", steps->count, MOST_STEPS);
    of->steps = allocate_zeroed(steps->count, sizeof *of->steps);
    for (; of->steps && of->step_count < steps->count; of->step_count++)
        of->steps[of->step_count] =
            (planned_step){.written = &steps->items[of->step_count], {of, of->step_count}};
    return of->steps;
}

static bool blame(planned_step *owner, place at)
{
    if (failed() && !owner->culprit && !owner->fault.source) owner->fault = at;
    return !failed();
}

/* The setting of a KEY_VALUES, if the step has one. */
static const setting *named_values(planned_step *one, const operation *op)
{
    FOR_ALL(spec, op->keys, operation_key_count(op)) {
        const setting *written =
            spec->type == KEY_VALUES ? find_setting(one->written, spec->name) : NULL;
        if (!written || written->form < WORD) continue;
        if (spec->names_values && written->form != MAPPING)
            fail(BAD_INPUT, "%s must be 'name: formula' pairs", spec->name);
        if (written->form != WORD) return written;
        setting *resolved = pool_allocate(&one->memory, 1, sizeof *resolved);
        substitution by = {&one->at.scope->variables, &one->memory};
        if (resolved) *resolved = substituted(&by, written);
        if (by.has_varied)
            fail(BAD_INPUT, "the names of %s must be the same in every pass", spec->name);
        return resolved;
    }
    return NULL;
}

static const setting *value_among(const setting *values, int index)
{
    return values->form == WORD ? values : &values->items[index];
}

static const key *keys_with_values(planned_step *one, const operation *op, const setting *values,
                                   int count)
{
    const int own = operation_key_count(op);
    const char *listing = "";
    FOR_ALL(spec, op->keys, own)
        if (spec->type == KEY_VALUES) listing = spec->name;
    key *all = pool_allocate(&one->memory, count, sizeof *all);
    for (int i = 0; all && i < count; i++) {
        const setting *given = i < own ? NULL : value_among(values, i - own);
        const phrase name = !given                    ? (phrase){0}
                            : values->form == MAPPING ? phrase_of("%s.%s", listing, given->key)
                                                      : phrase_of("%s.%d", listing, i - own);
        all[i] = given ? (key){pool_text(&one->memory, name.text, strlen(name.text)), KEY_VALUE,
                               "an array", .kinds = DENSE}
                       : op->keys[i];
    }
    return all;
}

static bool create(planned_step *one, const operation *op)
{
    const setting *values = named_values(one, op);
    const int own = operation_key_count(op),
              count = own + (!values                ? 0
                             : values->form == WORD ? 1
                                                    : (int)least(values->count, MOST_NAMES));
    const key *keys = values ? keys_with_values(one, op, values, count) : op->keys;
    if (failed() || !step_create_with_keys(&one->step, op, keys, count, one->at.scope->ranks))
        return false;
    one->step.runs_again = is_in_loop(one->at);
    one->readings = pool_allocate(&one->memory, count, sizeof *one->readings);
    for (int i = 0; one->readings && i < count; i++) {
        const setting *written = i >= own ? value_among(values, i - own)
                                 : values && keys[i].type == KEY_VALUES
                                     ? values
                                     : find_setting(one->written, keys[i].name);
        one->readings[i] = (reading){&keys[i], written, &one->step.given[i], one->at};
    }
    return one->readings;
}

static planned_step *new_helper(const operation *op, viewpoint from, const setting *formula)
{
    planned_step *made = allocate_zeroed(1, sizeof *made);
    if (made) made->at = from;
    if (made && create(made, op)) made->readings->written = formula;
    return made;
}

planned_step *new_condition(viewpoint from, const setting *formula, planned_step *subject)
{
    planned_step *made = formula && formula->form != NULL_WORD
                             ? new_helper(&condition_operation, from, formula)
                             : NULL;
    if (!made) return NULL;
    made->subject = subject;
    made->step.runs_again = true;
    return made;
}

static void note_files(const reading *key, const char *const *paths, int count)
{
    planned_step *top = top_step(key->from);
    list *noted = key->spec->type == KEY_INPUT_FILE ? &top->input_files : &top->written_files;
    FOR_ALL(path, paths, top->signature.count || failed() ? 0 : count)
        LIST_APPEND(noted, const char *, pool_text(&top->memory, *path, strlen(*path)));
}

static void mark_local_names(reading *key, const step *of)
{
    FOR_ITEMS(binding, name, &key->formula.bindings)
        name->is_local =
            of->op->owns_name && of->op->owns_name(of, (int)(key->spec - of->keys), name);
}

/* Each pair becomes `name = (formula)`. */
static const char *statements_of(reading *key)
{
    SCOPED(list) text = {0};
    FOR_ALL(pair, key->resolved.items, key->resolved.count) {
        if (!check_spelling(pair->key, true)) break;
        const char *const pieces[] = {pair->key, " = (", setting_text(pair, &key->memory), "\n)\n"};
        FOR_ALL(piece, pieces, failed() ? 0 : COUNT_OF(pieces))
            append_text(&text, *piece, strlen(*piece));
    }
    return text.count ? pool_text(&key->memory, text.items, text.count) : "";
}

static void take_up(reading *key, planned_step *owner)
{
    const key_type type = key->spec->type;
    if (type == KEY_INPUT_FILE) {
        expand_patterns(key->to, &key->memory);
        note_files(key, key->to->names, key->to->name_count);
    }
    if (type == KEY_WRITTEN_FILE) note_files(key, &key->to->text, 1);
    if (type == KEY_NAMES) check_value_names(key->to, is_in_loop(key->from));
    if (type == KEY_NAMES && key->varies)
        fail(BAD_INPUT, "%s must be the same in every pass", key->spec->name);
    if (type == KEY_FORMULA || type == KEY_FORMULAS) {
        key->to->formula = &key->formula;
        const char *text = type == KEY_FORMULA ? key->to->text : statements_of(key);
        if (!failed() && formula_parse(&key->formula, text)) mark_local_names(key, &owner->step);
        if (failed() || !bind_formula(&key->formula, key->from, owner->subject))
            blame(owner, place_in_word(&key->resolved, key->formula.fault));
    }
    if (type != KEY_VALUE || link_value(key)) return;
    key->helper = new_helper(&compute_operation, key->from, &key->resolved);
    if (!failed() && read_step(key->helper)) key->to->value = key->helper->step.values[0];
    if (failed()) owner->culprit = key->helper;
}

bool read_key(reading *key, planned_step *owner)
{
    if (key->times_read && !key->varies) return true;
    SCOPED(pool) memory = {0};
    substitution by = {&key->from.scope->variables, &memory};
    const setting resolved = !key->written         ? (setting){0}
                             : key->spec->is_inner ? *key->written
                                                   : substituted(&by, key->written);
    const char *words = by.has_varied ? setting_text(&resolved, &memory) : NULL;
    if (words && key->words && strcmp(words, key->words) == 0) return true;

    reading_clear(key);
    key->words = words ? pool_text(&memory, words, strlen(words)) : NULL;
    key->resolved = by.has_varied ? setting_copy(&resolved, &memory) : resolved;
    key->memory = memory;
    memory = (pool){0};
    key->varies = by.has_varied;
    key->times_read++;
    *key->to = (argument){0};
    if (by.has_pass && key->times_read == 1 &&
        (key->spec->type == KEY_VALUE || key->spec->type == KEY_FORMULA ||
         key->spec->type == KEY_FORMULAS))
        use_all_values(key->from);
    if (!failed() &&
        read_argument(key->spec, key->written ? &key->resolved : NULL, key->to, &key->memory) &&
        key->to->set && !key->spec->is_inner)
        take_up(key, owner);

    return blame(owner, key->written     ? key->written->place
                        : owner->written ? owner->written->place
                                         : (place){0});
}

static bool read_fixed_key(planned_step *one, int index, argument *result)
{
    const key *spec = &step_keys[index];
    const setting *written = find_setting(one->written, spec->name);
    substitution by = {&one->at.scope->variables, &one->memory};
    const setting resolved = written ? substituted(&by, written) : (setting){0};
    if (by.has_varied) fail(BAD_INPUT, "%s must be the same in every pass", spec->name);
    if (!failed()) read_argument(spec, written ? &resolved : NULL, result, &one->memory);
    return blame(one, place_in(one->written, spec->name));
}

/* Reads the keys that every step has. */
static bool identify(planned_step *one)
{
    argument name = {0}, op_name = {0}, save = {0};
    if (one->written->form != MAPPING) return fail(BAD_INPUT, "expected 'key: value' pairs here");
    if (!read_fixed_key(one, NAME_KEY, &name)) return false;
    if (!check_new_name(one->at, name.text,
                        is_in_loop(one->at) || find_setting(one->written, "steps")))
        return blame(one, place_in(one->written, step_keys[NAME_KEY].name));
    one->name = name.text;
    if (!read_fixed_key(one, OP_KEY, &op_name)) return false;
    const operation *op = find_operation(op_name.text);
    if (!op || !create(one, op)) return blame(one, place_in(one->written, step_keys[OP_KEY].name));
    const char *unknown = unknown_key(one->written, (key_table){op->keys, operation_key_count(op)},
                                      (key_table){step_keys, STEP_KEYS}, NULL);
    if (!blame(one, place_in(one->written, unknown)) || !read_fixed_key(one, SAVE_KEY, &save))
        return false;
    one->save = save.set ? save.integer : !op->is_source && !op->is_unsaved && !is_in_loop(one->at);
    one->expectation =
        new_condition(one->at, find_setting(one->written, step_keys[EXPECT_KEY].name), one);
    return !failed();
}

static void check_own_values(planned_step *one)
{
    const int listed = entry_count(one->step.op->values, MOST_VALUES);
    SCOPED(list) names = {0};
    for (int i = listed; i < one->step.value_count; i++)
        LIST_APPEND(&names, const char *, one->step.entries[i].name);
    if (!failed() && one->step.op->owns_name)
        check_value_names(&(argument){.names = (const char **)names.items, (int)names.count},
                          is_in_loop(one->at));
}

bool read_step(planned_step *one)
{
    if (!one->readings && !identify(one)) return false;
    for (int i = 0; i < one->step.key_count; i++)
        if (!read_key(&one->readings[i], one)) return false;
    if (one->uses) return true;
    step_add_values(&one->step);
    check_own_values(one);
    one->uses = pool_allocate(&one->memory, one->step.value_count, sizeof *one->uses);
    for (int i = 0; one->uses && i < one->step.value_count; i++)
        one->uses[i].last_use = one->at.index;
    return !failed();
}

bool check_kind(const reading *key, planned_step *owner)
{
    const argument *given = key->to;
    if (!given->value || value_suits(given->value, key->spec)) return true;
    fail(BAD_INPUT, "%s must be a %s value, but '%s' is %s", key->spec->name,
         kinds_text(key->spec->kinds, key->spec->record_type).text, given->text,
         value_text(given->value).text);
    return blame(owner, key->written->place);
}

bool plan_step(planned_step *one)
{
    for (int i = 0; i < one->step.key_count; i++)
        if (!check_kind(&one->readings[i], one)) return false;
    one->is_planned = step_can_be_planned(&one->step);
    if (one->is_planned) return step_plan(&one->step);
    step_reset(&one->step);
    return true;
}

bool plan_helper(planned_step *helper, planned_step *owner)
{
    if (!helper || (!failed() && read_step(helper) && plan_step(helper))) return true;
    owner->culprit = helper;
    return false;
}
