#include "variables.h"

#include "formula/syntax.h"

#include <string.h>
#include <strings.h>

static setting *find_in(const variable_set *set, const char *name, size_t length)
{
    FOR_ITEMS(setting, one, &set->settings)
        if (strncmp(one->key, name, length) == 0 && !one->key[length]) return one;
    return NULL;
}

static const variable_set *set_with(const variable_set *from, const char *name, size_t length)
{
    while (from && !find_in(from, name, length)) from = from->outer;
    return from;
}

const variable_set *set_with_variable(const variable_set *from, const char *name)
{
    return set_with(from, name, strlen(name));
}

static bool is_number(const setting *of, number *found)
{
    return of->form == WORD && !of->is_quoted && number_in_text(of->word, found);
}

static bool set_numbers(attributes *to, const setting *of)
{
    const bool is_list = of->form == LIST;
    const int count = is_list ? of->count : 1;
    SCOPED_MEMORY word *numbers = allocate(count, sizeof *numbers);
    bool are_whole = true;
    for (int sweep = 0; sweep < 2 && numbers; sweep++) {
        for (int i = 0; i < count; i++) {
            number found;
            if (!is_number(is_list ? &of->items[i] : of, &found)) return false;
            are_whole &= found.type == INT64;
            numbers[i] = are_whole ? found.as : (word){real_in(found)};
        }
    }
    if (numbers && count)
        set_attribute(to, of->key, are_whole ? ATTRIBUTE_INTEGER : ATTRIBUTE_REAL,
                      is_list ? count : SCALAR, numbers);
    return count;
}

void set_variable(variable_set *in, const char *name, setting to)
{
    /* An override that YAML would cut at a '#', or take for a mapping, is the text that was typed.
     */
    if (to.typed && to.form != LIST) to = (setting){.place = to.place, WORD, to.typed};
    if (to.form == MAPPING)
        fail(BAD_INPUT, "the variable '%s' must be a number, a text or a list", name);
    to.key = name;
    setting *slot = find_in(in, name, strlen(name));
    if (!slot) slot = list_extend(&in->settings, 1, sizeof *slot);
    if (slot) *slot = to;
    if (failed() || set_numbers(&in->values, &to)) return;
    SCOPED(pool) memory = {0};
    const char *text = setting_text(&to, &memory);
    if (!to.is_quoted && (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0))
        set_boolean(&in->values, name, strcasecmp(text, "true") == 0);
    else
        set_text(&in->values, name, text);
}

void suggest_variables(const variable_set *from, suggestion *search)
{
    for (; from; from = from->outer)
        for (int64_t i = 0; i < from->settings.count; i++)
            suggestion_consider(search, ((setting *)from->settings.items)[i].key);
}

void variable_set_free(variable_set *of)
{
    list_free(&of->settings);
    attributes_free(&of->values);
}

/* The variable that a '$' stands for, or NULL; and the length of the mention. */
static const setting *mentioned(substitution *by, const char *dollar, size_t *length)
{
    const bool is_braced = dollar[1] == '{';
    const char *name = dollar + 1 + is_braced;
    const size_t letters = name_length(name);
    const variable_set *set = letters ? set_with(by->variables, name, letters) : NULL;
    *length = 1 + letters + 2L * is_braced;
    if (is_braced && (!letters || name[letters] != '}') && !by->leaves_varying) {
        fail(BAD_INPUT, "'${' must be followed by a variable's name and '}'");
    } else if (is_braced && !set && !by->leaves_varying) {
        const phrase word = phrase_of("%.*s", (int)letters, name);
        suggestion search = {.word = word.text};
        suggest_variables(by->variables, &search);
        fail(BAD_INPUT, "there is no variable '%s' (%s)", word.text,
             *search.all.text ? suggestion_text(&search).text : "the deck has no 'variables'");
    }
    if (!set || failed() || (is_braced && name[letters] != '}') ||
        (set->outer && by->leaves_varying))
        return NULL;
    const setting *found = find_in(set, name, letters);
    by->has_varied |= set->outer != NULL;
    by->has_pass |= set->outer && strcmp(found->key, PASS_VARIABLE) == 0;
    return found;
}

static const char *substituted_text(substitution *by, const char *written)
{
    SCOPED(list) text = {0};
    const char *rest = written;
    for (const char *dollar = written; dollar && (dollar = strchr(dollar, '$')) && !failed();
         dollar++) {
        size_t length = 0;
        const setting *found = mentioned(by, dollar, &length);
        if (!found) continue;
        const char *piece = found->typed ? found->typed : setting_text(found, by->memory);
        append_text(&text, rest, dollar - rest);
        append_text(&text, piece, strlen(piece));
        rest = dollar + length;
        if (text.count > LONGEST_FORMULA)
            fail(BAD_INPUT, "with its variables, a value is longer than the limit of 64 kB");
    }
    if (rest == written) return written;
    append_text(&text, rest, strlen(rest));
    return failed() ? written : pool_text(by->memory, text.items, text.count);
}

setting substituted(substitution *by, const setting *written)
{
    setting made = *written;
    if (made.is_final) return made;
    size_t length = 0;
    const bool is_cut = made.typed && made.word && strcmp(made.typed, made.word) != 0;
    const setting *only = made.form == WORD && *made.word == '$' && !is_cut
                              ? mentioned(by, made.word, &length)
                              : NULL;
    if (only && !made.word[length]) {
        made = *only;
        made.key = written->key;
        made.place = written->place;
    } else {
        made.word = substituted_text(by, made.word);
        made.typed = substituted_text(by, made.typed);
        if (made.form == WORD && !failed() && !*made.word) made.form = NOTHING;
        made.items = made.count ? pool_allocate(by->memory, made.count, sizeof made) : NULL;
        for (int i = 0; made.items && i < made.count; i++)
            made.items[i] = substituted(by, &written->items[i]);
    }
    if (failed()) return (setting){written->key, written->place};
    if (made.word != written->word) made.node = NULL;
    made.is_final = true;
    return made;
}
