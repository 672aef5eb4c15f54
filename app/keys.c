#include "keys.h"

#include "data/value.h"
#include "deck.h"
#include "units.h"

#include <math.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { LONGEST_TEXT = 4000 };

static bool has_bounds(const key *spec) { return spec->least != 0 || spec->greatest != 0; }

static phrase number_expectation(const key *spec)
{
    phrase text = phrase_of(spec->type == KEY_INTEGER ? "a whole number" : "a number");
    if (!has_bounds(spec)) return text;
    if (isinf(spec->greatest))
        phrase_add(&text, spec->above_least ? " above %g" : " of at least %g", spec->least);
    else
        phrase_add(&text, spec->above_least ? " above %g, up to %g" : " from %g to %g", spec->least,
                   spec->greatest);
    return text;
}

phrase key_expectation(const key *spec)
{
    phrase text = {0};
    switch (spec->type) {
    case KEY_INTEGER:
    case KEY_REAL: return number_expectation(spec);
    case KEY_BOOLEAN: return phrase_of("true or false");
    case KEY_TEXT: return phrase_of("text");
    case KEY_INPUT_FILE: return phrase_of("a path, a pattern or a list of paths");
    case KEY_WRITTEN_FILE: return phrase_of("a path");
    case KEY_WORDS: return phrase_of("a word or a list of them");
    case KEY_VALUES:
        return phrase_of("'name: value' pairs%s", spec->names_values ? "" : ", or a list of steps");
    case KEY_DURATION:
        return phrase_of("a time%s: seconds, or such as 90s, 50m, 2h, 1h30m or Slurm's 1-12:00:00",
                         spec->above_least ? " above 0" : "");
    case KEY_BYTES: return phrase_of("an amount of memory, such as 512MiB or 4GB");
    case KEY_SIZES:
        return phrase_of("a list of %g to %g positive sizes", spec->least, spec->greatest);
    case KEY_REGION:
        return phrase_of(
            "a [start, stop] pair an axis, with 0 <= start < stop, as in [[0, 8], [4, 6]]");
    case KEY_CHOICE:
        for (const char *const *choice = spec->choices; *choice; choice++)
            phrase_list(&text, *choice);
        return phrase_of("one of %s", text.text);
    case KEY_FORMULA: return phrase_of("a formula");
    case KEY_NUMBERS: return phrase_of("a number or a list of them");
    case KEY_NAMES: return phrase_of("a list of names");
    case KEY_FORMULAS:
    case KEY_MAPPING: return phrase_of("'name: value' pairs");
    case KEY_NAMED_CHOICES:
        for (const char *const *choice = spec->choices; *choice; choice++)
            phrase_list(&text, *choice);
        return phrase_of("'name: choice' or 'name: {choice: number}' pairs, with the choices %s",
                         text.text);
    case KEY_STEPS: return phrase_of("a list, with a dash before each step");
    case KEY_VALUE:
        text = phrase_of("an earlier step's %s value%s",
                         kinds_text(spec->kinds, spec->record_type).text,
                         spec->kinds == RECORD ? "" : " or a formula");
        if (spec->word) phrase_add(&text, ", or %s", spec->word);
    }
    return text;
}

static bool refuse_word(const key *spec, const char *word)
{
    const bool comma = spec->type == KEY_REAL && strchr(word, ',');
    return fail(BAD_INPUT, "%s must be %s, not '%s'%s", spec->name, key_expectation(spec).text,
                word, comma ? " (use a decimal point)" : "");
}

/* YAML 1.1 lets underscores group digits. */
static bool read_number(const char *word, bool whole, argument *result)
{
    phrase digits = {0};
    size_t length = 0;
    for (const char *at = skip_spaces(word); *at && length + 1 < sizeof digits.text; at++)
        if (*at != '_' || !length) digits.text[length++] = *at;
    const char *end =
        whole ? scan_integer(digits.text, &result->integer) : scan_real(digits.text, &result->real);
    if (whole) result->real = (double)result->integer;
    return end && !*skip_spaces(end) && length + 1 < sizeof digits.text && isfinite(result->real);
}

static bool within_bounds(const key *spec, double number)
{
    return !has_bounds(spec) ||
           (number <= spec->greatest &&
            (spec->above_least ? number > spec->least : number >= spec->least));
}

static bool read_boolean(const char *word, argument *result)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (int i = 0; i < COUNT_OF(words); i++) {
        result->integer = i % 2;
        if (strcasecmp(word, words[i]) == 0) return true;
    }
    return false;
}

/* True and false, as choices, may be spelt as any boolean. */
static bool read_choice(const key *spec, const char *word, argument *result)
{
    const char *truth = !read_boolean(word, result) ? word : result->integer ? "true" : "false";
    for (result->integer = 0; spec->choices[result->integer]; result->integer++) {
        result->text = spec->choices[result->integer];
        if (strcasecmp(word, result->text) == 0 || strcmp(truth, result->text) == 0) return true;
    }
    return false;
}

static const setting *item_of(const setting *given, int index)
{
    return given->form == LIST ? &given->items[index] : given;
}
static int item_count(const setting *given) { return given->form == LIST ? given->count : 1; }
static const char *word_of(const setting *given) { return given->word ? given->word : ""; }

static bool is_flat(const setting *given)
{
    bool flat = given->form != MAPPING;
    for (int i = 0; i < given->count; i++) flat &= given->items[i].form <= WORD;
    return flat;
}

/* A lone size stands for a list of one. */
static bool read_sizes(const key *spec, const setting *given, argument *result)
{
    result->axes = item_count(given);
    if (!within_bounds(spec, result->axes))
        return fail(BAD_INPUT, "%s must be %s, not %d", spec->name, key_expectation(spec).text,
                    result->axes);
    for (int axis = 0; axis < result->axes; axis++) {
        const char *word = word_of(item_of(given, axis));
        if (!read_number(word, true, result) || result->integer < 1) return refuse_word(spec, word);
        result->sizes[axis] = result->integer;
    }
    const shape sizes = shape_of(result->axes, result->sizes);
    return shape_is_countable(sizes) ||
           fail(BAD_INPUT, "no memory could hold %s elements", shape_text(sizes).text);
}

/* A lone pair stands for a list of one. */
static bool read_region(const key *spec, const setting *given, argument *result)
{
    const setting *pairs = is_flat(given) ? given : given->items;
    result->axes = given->form == MAPPING ? 0 : is_flat(given) ? 1 : given->count;
    for (int axis = 0; axis < result->axes; axis++)
        if (pairs[axis].count != 2 || !is_flat(&pairs[axis])) result->axes = 0;
    if (result->axes < 1 || result->axes > MOST_AXES)
        return fail(BAD_INPUT, "%s must be %s", spec->name, key_expectation(spec).text);
    for (int i = 0; i < 2 * result->axes; i++) {
        const int64_t start = i % 2 ? result->starts[i / 2] : -1;
        const char *word = word_of(&pairs[i / 2].items[i % 2]);
        if (!read_number(word, true, result) || result->integer <= start)
            return refuse_word(spec, word);
        if (i % 2)
            result->sizes[i / 2] = result->integer - start;
        else
            result->starts[i / 2] = result->integer;
    }
    return true;
}

static bool read_word(const key *spec, const char *word, argument *result)
{
    switch (spec->type) {
    case KEY_INTEGER:
    case KEY_REAL:
        return read_number(word, spec->type == KEY_INTEGER, result) &&
               within_bounds(spec, result->real);
    case KEY_DURATION:
        return read_duration(word, &result->real) && within_bounds(spec, result->real);
    case KEY_BYTES: return read_bytes(word, &result->integer);
    case KEY_BOOLEAN: return read_boolean(word, result);
    case KEY_CHOICE: return read_choice(spec, word, result);
    default: result->text = word; return true;
    }
}

/* Those of a list, or a mapping's keys. */
static bool read_names(const setting *given, argument *result, pool *memory)
{
    const int count = given->form == WORD ? 1 : given->count;
    if (count > MOST_NAMES)
        return fail(BAD_INPUT, "there are more names than the limit of %d", MOST_NAMES);
    const char **names = (const char **)pool_allocate(memory, count, sizeof(char *));
    for (int i = 0; names && i < count; i++)
        names[i] = given->form == MAPPING ? given->items[i].key : word_of(item_of(given, i));
    result->names = names;
    result->name_count = names ? count : 0;
    result->text = given->form == WORD ? given->word : setting_text(given, memory);
    return names;
}

/* A list in one word, as a default is. */
static bool read_spelt_list(const char *word, argument *result, pool *memory)
{
    static const char separators[] = "[], ";
    const char **names =
        (const char **)pool_allocate(memory, (int64_t)strlen(word) / 2 + 1, sizeof(char *));
    result->text = word;
    result->names = names;
    while (names && *(word += strspn(word, separators))) {
        const size_t length = strcspn(word, separators);
        names[result->name_count++] = pool_text(memory, word, length);
        word += length;
    }
    return !failed();
}

static bool read_named_choices(const key *spec, const setting *given, argument *result,
                               pool *memory)
{
    named_choice *all = pool_allocate(memory, given->count, sizeof *all);
    if (!read_names(given, result, memory) || !all) return false;
    result->choices = all;
    FOR_ALL(one, given->items, given->count) {
        const setting *pair = one->form == MAPPING && one->count == 1 ? one->items : NULL;
        argument choice = {0}, number = {.real = NAN};
        if (!read_choice(spec, pair ? pair->key : word_of(one), &choice) ||
            (pair && !read_number(word_of(pair), false, &number)))
            return refuse_word(spec, phrase_of("%s: %s", one->key, setting_text(one, memory)).text);
        *all++ = (named_choice){(int)choice.integer, number.real};
    }
    return true;
}

static bool is_too_long(const setting *given)
{
    bool is_long = strnlen(word_of(given), LONGEST_TEXT + 1) > LONGEST_TEXT;
    for (int i = 0; i < given->count; i++)
        is_long |= strnlen(word_of(&given->items[i]), LONGEST_TEXT + 1) > LONGEST_TEXT;
    return is_long;
}

bool read_argument(const key *spec, const setting *given, argument *result, pool *memory)
{
    const setting fallback = {.form = WORD, spec->fallback};
    const setting as_typed = {.form = WORD, given ? given->typed : NULL};
    const bool takes_formula = spec->type == KEY_FORMULA || spec->type == KEY_VALUE;
    const bool takes_list = spec->type == KEY_INPUT_FILE || spec->type == KEY_WORDS ||
                            spec->type == KEY_NAMES || spec->type == KEY_VALUES ||
                            spec->type == KEY_NUMBERS;
    if (as_typed.word &&
        (spec->type == KEY_TEXT || spec->type == KEY_WRITTEN_FILE || takes_formula ||
         (spec->type == KEY_INPUT_FILE &&
          (given->form != LIST || access(as_typed.word, F_OK) == 0))))
        given = &as_typed;
    if (!given || given->form == NULL_WORD) {
        if (!spec->fallback)
            return spec->optional ||
                   fail(BAD_INPUT, "the key '%s' is missing: %s", spec->name, spec->help);
        given = &fallback;
    }
    if (given->form == NOTHING)
        return fail(BAD_INPUT, "%s is empty, and must be %s", spec->name,
                    key_expectation(spec).text);
    if (!takes_formula && spec->type != KEY_MAPPING && spec->type != KEY_VALUES &&
        is_too_long(given))
        return fail(BAD_INPUT, "%s is longer than the limit of %d bytes", spec->name, LONGEST_TEXT);
    result->set = true;
    if (takes_formula && given->form != MAPPING)
        return (result->text = setting_text(given, memory));
    if (spec->type == KEY_NAMED_CHOICES && given->form == MAPPING)
        return read_named_choices(spec, given, result, memory);
    if (spec->type == KEY_NUMBERS && given->form == WORD)
        return read_spelt_list(given->word, result, memory);
    if (spec->type == KEY_REGION) return read_region(spec, given, result);
    if (spec->type == KEY_SIZES && is_flat(given)) return read_sizes(spec, given, result);
    if (given->form == MAPPING
            ? spec->type == KEY_MAPPING || spec->type == KEY_VALUES || spec->type == KEY_FORMULAS
            : takes_list && is_flat(given))
        return read_names(given, result, memory) &&
               (result->name_count || spec->type >= KEY_NAMES || refuse_word(spec, result->text));
    if (spec->type == KEY_STEPS && given->form == LIST) return result->integer = given->count, true;
    if (given->form != WORD)
        return fail(BAD_INPUT, "%s must be %s, not a %s", spec->name, key_expectation(spec).text,
                    is_flat(given) ? "list" : "nested structure");
    return (spec->type < KEY_NAMES && read_word(spec, given->word, result)) ||
           refuse_word(spec, given->word);
}

static bool has_key(key_table table, const char *name)
{
    for (int i = 0; i < table.count; i++)
        if (strcasecmp(table.keys[i].name, name) == 0) return true;
    return false;
}

const char *unknown_key(const setting *within, key_table table, key_table other_table,
                        const setting *other_words)
{
    const setting *given = NULL;
    FOR_ALL(one, within->items, within->count)
        if (!given && !has_key(table, one->key) && !has_key(other_table, one->key)) given = one;
    if (!given) return NULL;

    suggestion search = {.word = given->key};
    for (int i = 0; i < table.count; i++) suggestion_consider(&search, table.keys[i].name);
    for (int i = 0; i < other_table.count; i++)
        suggestion_consider(&search, other_table.keys[i].name);
    for (int i = 0; other_words && other_words->form == MAPPING && i < other_words->count; i++)
        suggestion_consider(&search, other_words->items[i].key);
    phrase advice = suggestion_text(&search);
    if (given->form == NOTHING && strpbrk(given->key, ":="))
        advice = phrase_of("write 'key: value', with a space");
    if (*given->key >= '0' && *given->key <= '9')
        advice = phrase_of("a comma ends a value: use a decimal point, or [ ] around a list");
    if (strchr(given->key, ')'))
        advice = phrase_of("a comma ends a value inside { }: put quotes around a formula");
    fail(BAD_INPUT, "unknown key '%s' (%s)", given->key, advice.text);
    return given->key;
}

phrase argument_text(const key *spec, const argument *given)
{
    phrase sizes = {0};
    switch (spec->type) {
    case KEY_STEPS:
    case KEY_INTEGER: return phrase_of("%ld", given->integer);
    case KEY_BYTES: return bytes_text((double)given->integer);
    case KEY_DURATION:
    case KEY_REAL: return phrase_of("%g", given->real);
    case KEY_BOOLEAN: return phrase_of(given->integer ? "true" : "false");
    case KEY_SIZES:
    case KEY_REGION:
        for (int axis = 0; axis < given->axes; axis++) {
            const int64_t start = given->starts[axis], size = given->sizes[axis];
            phrase_list(&sizes, spec->type == KEY_SIZES
                                    ? phrase_of("%ld", size).text
                                    : phrase_of("[%ld, %ld]", start, start + size).text);
        }
        return phrase_of("[%s]", sizes.text);
    default: return phrase_of("%s", given->text);
    }
}

void store_argument(const key *spec, const argument *given, attributes *to)
{
    if (!given->set) return;
    switch (spec->type) {
    case KEY_BYTES:
    case KEY_STEPS:
    case KEY_INTEGER: set_integer(to, spec->name, given->integer); break;
    case KEY_DURATION:
    case KEY_REAL: set_real(to, spec->name, given->real); break;
    case KEY_BOOLEAN: set_boolean(to, spec->name, given->integer); break;
    case KEY_SIZES:
        set_attribute(to, spec->name, ATTRIBUTE_INTEGER, given->axes, given->sizes);
        break;
    case KEY_REGION: {
        int64_t ends[2 * MOST_AXES];
        for (int i = 0; i < 2 * given->axes; i++)
            ends[i] = given->starts[i / 2] + (i % 2 ? given->sizes[i / 2] : 0);
        set_attribute(to, spec->name, ATTRIBUTE_INTEGER, 2L * given->axes, ends);
        break;
    }
    default: set_text(to, spec->name, given->text);
    }
}
