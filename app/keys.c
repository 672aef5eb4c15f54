#include "keys.h"

#include "data/value.h"
#include "units.h"

#include <math.h>
#include <string.h>
#include <strings.h>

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
    case KEY_INPUT_FILE: return phrase_of("a path");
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
    case KEY_VALUE:
        text = phrase_of("an earlier step's %s value",
                         kinds_text(spec->kinds, spec->record_type).text);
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
    if (read_boolean(word, result)) word = result->integer ? "true" : "false";
    for (result->integer = 0; spec->choices[result->integer]; result->integer++) {
        result->text = spec->choices[result->integer];
        if (strcasecmp(word, result->text) == 0) return true;
    }
    return false;
}

/* A lone size stands for a list of one. */
static bool read_sizes(const key *spec, const setting *given, argument *result)
{
    result->axes = given->form == WORD ? 1 : given->count;
    if (!within_bounds(spec, result->axes))
        return fail(BAD_INPUT, "%s must be %s, not %d", spec->name, key_expectation(spec).text,
                    result->axes);
    for (int axis = 0; axis < result->axes; axis++) {
        if (!read_number(given->words[axis], true, result) || result->integer < 1)
            return refuse_word(spec, given->words[axis]);
        result->sizes[axis] = result->integer;
    }
    const shape sizes = shape_of(result->axes, result->sizes);
    return shape_is_countable(sizes) ||
           fail(BAD_INPUT, "no memory could hold %s elements", shape_text(sizes).text);
}

/* A lone pair stands for a list of one. */
static bool read_region(const key *spec, const setting *given, argument *result)
{
    result->axes =
        given->form == PAIR_LIST ? given->count : given->form == WORD_LIST && given->count == 2;
    if (result->axes < 1 || result->axes > MOST_AXES)
        return fail(BAD_INPUT, "%s must be %s", spec->name, key_expectation(spec).text);
    for (int i = 0; i < 2 * result->axes; i++) {
        const int64_t start = i % 2 ? result->starts[i / 2] : -1;
        if (!read_number(given->words[i], true, result) || result->integer <= start)
            return refuse_word(spec, given->words[i]);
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

bool read_argument(const key *spec, const setting *given, argument *result)
{
    const setting fallback = {.form = WORD, .words = {spec->fallback}};
    const setting as_typed = {.form = WORD, .words = {given ? given->typed : NULL}};
    if (as_typed.words[0] && (spec->type == KEY_TEXT || spec->type == KEY_INPUT_FILE))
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
    for (int i = 0; i < MOST_WORDS && given->words[i]; i++) {
        if (strnlen(given->words[i], LONGEST_TEXT + 1) > LONGEST_TEXT)
            return fail(BAD_INPUT, "%s is longer than the limit of %d bytes", spec->name,
                        LONGEST_TEXT);
        if (strstr(given->words[i], "${"))
            return fail(BAD_INPUT, "'${' in %s is reserved for variables", spec->name);
    }
    result->set = true;
    if (spec->type == KEY_REGION) return read_region(spec, given, result);
    if (spec->type == KEY_SIZES && given->form <= WORD_LIST) return read_sizes(spec, given, result);
    if (given->form != WORD)
        return fail(BAD_INPUT, "%s must be %s, not a %s", spec->name, key_expectation(spec).text,
                    given->form == WORD_LIST ? "list" : "nested structure");
    return read_word(spec, given->words[0], result) || refuse_word(spec, given->words[0]);
}

phrase argument_text(const key *spec, const argument *given)
{
    phrase sizes = {0};
    switch (spec->type) {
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
