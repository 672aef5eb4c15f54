#include "names.h"

#include <string.h>
#include <strings.h>

static const char RESULT[] = "result";
static const table_entry SECONDS = {"seconds", .type = FACT_REAL};

/* Visits the steps in sight, from the nearest, until one has the name. */
static planned_step *find_step(viewpoint from, const char *name, suggestion *search)
{
    for (;; from = from.scope->loop->at) {
        for (int i = from.index - 1; i >= -from.scope->carried_count; i--) {
            planned_step *one = i >= 0 ? &from.scope->steps[i] : &from.scope->carried[-1 - i];
            if (one->name && strcmp(one->name, name) == 0) return one;
        }
        for (int i = -from.scope->carried_count; search && i < from.index; i++)
            suggestion_consider(
                search, (i >= 0 ? &from.scope->steps[i] : &from.scope->carried[-1 - i])->name);
        if (!is_in_loop(from)) return NULL;
    }
}

bool check_spelling(const char *name, bool is_within_loop)
{
    const size_t longest = is_within_loop ? 64 : 200, length = name_length(name);
    return (length && !name[length] && length <= longest) ||
           fail(BAD_INPUT,
                "the name '%s' must be at most %zu letters, digits and underscores, and not start "
                "with a digit",
                name, longest);
}

bool check_new_name(viewpoint from, const char *name, bool is_within_loop)
{
    if (!check_spelling(name, is_within_loop)) return false;
    const planned_step *earlier = find_step(from, name, NULL);
    if (earlier)
        return fail(BAD_INPUT, "the name '%s' is used twice, first on line %d", name,
                    earlier->written->place.line);
    return !set_with_variable(&from.scope->variables, name) ||
           fail(BAD_INPUT, "the name '%s' is that of a variable already", name);
}

bool check_value_names(const argument *names, bool is_within_loop)
{
    static const char *const reserved[] = {RESULT, "parameters", "timers", "table"};
    for (int i = 0; i < names->name_count && check_spelling(names->names[i], is_within_loop); i++) {
        for (int k = 0; k < COUNT_OF(reserved); k++)
            if (strcmp(names->names[i], reserved[k]) == 0)
                fail(BAD_INPUT, "a step's own value may not be called '%s'", reserved[k]);
        for (int k = 0; k < i; k++)
            if (strcmp(names->names[i], names->names[k]) == 0)
                fail(BAD_INPUT, "'%s' is named twice", names->names[i]);
    }
    return !failed();
}

static void note_use(viewpoint from, planned_step *source, int index, bool can_stream)
{
    if (index != FACTS_ONLY) source->uses[index].is_needed_whole |= !can_stream || is_in_loop(from);
    while (from.scope != source->at.scope) from = from.scope->loop->at;
    if (index != FACTS_ONLY)
        source->uses[index].last_use = (int)greatest(source->uses[index].last_use, from.index);
    planned_step *user = top_step(from);
    if (is_in_loop(from) || user == source) return;
    user->is_provisional |= source->is_provisional;
    const value_place *known = user->inputs.items;
    for (int64_t i = user->inputs.count - 1; i >= 0; i--)
        if (known[i].step == source->at.index && known[i].index == index) return;
    LIST_APPEND(&user->inputs, value_place, source->at.index, index);
}

void use_all_values(viewpoint from)
{
    for (viewpoint at = from;; at = at.scope->loop->at) {
        FOR_ALL(one, at.scope->steps, at.index)
            for (int i = FACTS_ONLY; i < one->step.value_count; i++) note_use(from, one, i, false);
        if (!is_in_loop(at)) return;
    }
}

enum { NOT_FOUND = -2 };

static int find_value(const planned_step *of, const char *name,
                      int (*compare)(const char *, const char *))
{
    for (int i = 0; i < of->step.value_count; i++)
        if (of->step.values[i]->kind != NO_VALUE && compare(of->step.entries[i].name, name) == 0)
            return i;
    return NOT_FOUND;
}

static const table_entry *find_fact(const planned_step *of, const char *name)
{
    const table_entry *facts = of->step.op->facts;
    for (int i = 0; i < entry_count(facts, MOST_FACTS); i++)
        if (strcmp(facts[i].name, name) == 0) return &facts[i];
    return of->readings && strcmp(name, SECONDS.name) == 0 ? &SECONDS : NULL;
}

static void suggest_members(const planned_step *of, bool with_facts, suggestion *search)
{
    for (int i = 0; i < of->step.value_count; i++)
        if (of->step.values[i]->kind != NO_VALUE)
            suggestion_consider(search, of->step.entries[i].name);
    const table_entry *facts = of->step.op->facts;
    for (int i = 0; with_facts && i < entry_count(facts, MOST_FACTS); i++)
        suggestion_consider(search, facts[i].name);
}

static bool refuse_member(const planned_step *of, const char *name, bool with_facts)
{
    suggestion search = {.word = name};
    suggest_members(of, with_facts, &search);
    return fail(BAD_INPUT, "step '%s' has no value%s '%s' (%s)", of->name,
                with_facts ? " or attribute" : "", name,
                *search.all.text ? suggestion_text(&search).text : "it has none");
}

static bool is_array_member(const char *name)
{
    return strcmp(name, "T") == 0 || strcmp(name, "shape") == 0 || strcmp(name, "size") == 0;
}

/* A word that is a number may be spelt in any way. */
static bool is_reserved_word(const char *word, const char *text)
{
    double meant = 0, given = 0;
    const char *end = scan_real(word, &meant) ? scan_real(text, &given) : NULL;
    return end ? !*end && given == meant : strcasecmp(text, word) == 0;
}

bool link_value(reading *key)
{
    const char *text = key->to->text, *word = key->spec->word;
    const size_t length = name_length(text);
    const phrase name = phrase_of("%.*s", (int)length, text);
    planned_step *source = length ? find_step(key->from, name.text, NULL) : NULL;
    if (word && is_reserved_word(word, text)) {
        key->to->text = word;
        if (source)
            fail(BAD_INPUT, "'%s' is a reserved word of %s, so rename that step", text,
                 key->spec->name);
        return true;
    }
    const char *member = text[length] == '.' ? text + length + 1 : text[length] ? "" : RESULT;
    if (!length || !*member || member[name_length(member)]) return false;
    if (!source) {
        if (set_with_variable(&key->from.scope->variables, name.text) ||
            formula_constant(name.text, &(number){0}, NULL))
            return false;
        suggestion search = {.word = text};
        find_step(key->from, name.text, &search);
        if (word) suggestion_consider(&search, word);
        fail(BAD_INPUT, "%s names '%s', which is no earlier step (%s)", key->spec->name, text,
             suggestion_text(&search).text);
        return true;
    }
    int index = find_value(source, member, strcmp);
    if (index == NOT_FOUND && (find_fact(source, member) || is_array_member(member))) return false;
    if (index == NOT_FOUND) index = find_value(source, member, strcasecmp);
    if (index == NOT_FOUND) return !refuse_member(source, member, false);
    key->source = source;
    key->to->value = source->step.values[index];
    note_use(key->from, source, index, key->spec->streams);
    return true;
}

static bool bind_member(binding *to, viewpoint from, planned_step *source, const char *member)
{
    const int index = find_value(source, member, strcmp);
    const table_entry *fact = index == NOT_FOUND ? find_fact(source, member) : NULL;
    if (index == NOT_FOUND && !fact) return false;
    note_use(from, source, fact ? FACTS_ONLY : index, false);
    if (!fact || fact->type == FACT_OF_RESULT) to->value = source->step.values[fact ? 0 : index];
    if (!fact) return true;
    to->holder = &source->step.facts;
    to->attribute = fact->name;
    to->type = fact->type;
    return true;
}

static void bind_variable(binding *to, viewpoint from, const variable_set *set)
{
    to->holder = &set->values;
    to->attribute = to->name;
    planned_step *user = top_step(from);
    if (set->outer) return;
    const char *name = attribute_named(&set->values, to->name)->name;
    for (int64_t i = 0; i < user->variables.count; i++)
        if (((const char **)user->variables.items)[i] == name) return;
    LIST_APPEND(&user->variables, const char *, name);
}

static bool bind(binding *to, const formula *of, viewpoint from, planned_step *subject)
{
    const variable_set *set = set_with_variable(&from.scope->variables, to->name);
    if (subject && bind_member(to, from, subject, to->name))
        return !set ||
               fail(BAD_INPUT, "'%s' is both a variable and this step's own; write %s.%s, or $%s",
                    to->name, subject->name, to->name, to->name);
    if (set) return bind_variable(to, from, set), !failed();
    planned_step *source =
        subject && strcmp(subject->name, to->name) == 0 ? subject : find_step(from, to->name, NULL);
    if (source) {
        to->takes_member = to->member && bind_member(to, from, source, to->member);
        if (to->takes_member) return true;
        const char *member = to->member && !is_array_member(to->member) ? to->member : RESULT;
        return bind_member(to, from, source, member) || refuse_member(source, member, true);
    }
    if (strchr(to->name, '['))
        return fail(BAD_INPUT, "only `edges` can add to '%s', and only at i or j", to->name);
    suggestion search = {.word = to->name};
    if (formula_constant(to->name, &(number){0}, NULL)) return true;
    if (subject) suggest_members(subject, true, &search);
    for (int64_t i = 0; i < of->own_names.count; i++)
        if (strcmp(((const char **)of->own_names.items)[i], to->name) != 0)
            suggestion_consider(&search, ((const char **)of->own_names.items)[i]);
    suggest_variables(&from.scope->variables, &search);
    find_step(from, to->name, &search);
    formula_constant(to->name, &(number){0}, &search);
    return fail(BAD_INPUT, "'%.200s' is no variable or earlier step (%s)", to->name,
                suggestion_text(&search).text);
}

bool bind_formula(formula *of, viewpoint from, planned_step *subject)
{
    top_step(from)->is_provisional = true;
    FOR_ITEMS(binding, one, &of->bindings)
        if (!one->is_local && !bind(one, of, from, subject)) return of->fault = one->offset, false;
    return true;
}
