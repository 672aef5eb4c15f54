#include "io/fortran_fields.h"

#include "core/memory.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WIDEST_FIELD = 100, LARGEST_COUNT = 10000 };

/* Takes the digits at the cursor, if there are any. */
static int64_t take_count(const char **at, int64_t otherwise)
{
    char *end = NULL;
    const int64_t count = strtol(*at, &end, 10);
    if (end == *at) return otherwise;
    *at = end;
    return greatest(least(count, LARGEST_COUNT), -LARGEST_COUNT);
}

/* One kind of field, perhaps within repeat groups and after scale factors and skipped columns. */
static bool parse_format(const char *at, fortran_format *format)
{
    *format = (fortran_format){.count = 1};
    int64_t skipped = 0;
    for (;; at += strspn(at, ",")) {
        const int64_t number = take_count(&at, 1);
        const char letter = *at++;
        if (letter == 'P') {
            format->scale = number;
        } else if (letter == 'X') {
            skipped += number;
        } else if (letter && strchr("(IEDFG", letter) && number >= 1) {
            format->count = least(format->count * number, LARGEST_COUNT);
            if (letter != '(') break;
        } else {
            return false;
        }
    }
    const bool is_integer = at[-1] == 'I';
    at += *at == 'S' || *at == 'N';
    const int64_t width = take_count(&at, 0);
    format->width = skipped + width;
    if (*at == '.') {
        at++;
        format->decimals = take_count(&at, 0) * !is_integer;
    }
    if (*at == 'E') at += 1 + strspn(at + 1, "0123456789");
    return width >= 1 && skipped >= 0 && format->width <= WIDEST_FIELD && !at[strspn(at, ")")];
}

bool read_fortran_format(text_file *text, const char *what, fortran_format *format)
{
    phrase spelt = {0};
    int depth = 0;
    text->cursor = skip_blanks(text->cursor);
    for (; !ends_line(*text->cursor) && (depth > 0 || !*spelt.text); text->cursor++) {
        const char c = *text->cursor;
        depth += (c == '(') - (c == ')');
        if (!is_blank(c)) phrase_add(&spelt, "%c", toupper((uint8_t)c));
    }
    return (*spelt.text == '(' && depth == 0 && parse_format(spelt.text, format)) ||
           refuse_line(text, line_offset(text),
                       "the format of the %s, '%s', is not one like (16I5) or (1P,4D20.12)", what,
                       spelt.text);
}

void field_reader_free(field_reader *reader) { text_file_free(&reader->text); }

void start_fields(field_reader *reader, fortran_format format, const char *what)
{
    reader->format = format;
    reader->what = what;
    reader->fields_left = 0;
}

/* Some writers ignore their own widths and only keep the numbers apart. Their lines are words that
 * are each a number, and that do not all end where a field ends. Whole numbers that touch look like
 * one, but are wider than a field. */
static bool is_spaced(const text_file *text, fortran_format format)
{
    bool keeps_columns = true;
    const char *at = text->cursor;
    for (int64_t words = 1; !ends_line(*at); words++) {
        double number = 0;
        const char *end = scan_real(at, &number);
        if (!end || !(is_blank(*end) || ends_line(*end)) || words > format.count) return false;
        if (end - at > (memchr(at, '.', end - at) ? WIDEST_FIELD : format.width)) return false;
        keeps_columns &= (end - text->line) % format.width == 0 && end - at <= format.width;
        at = skip_blanks(end);
    }
    return !keeps_columns;
}

/* The next field without its blanks, which Fortran ignores. A line may end early. */
static bool next_field(field_reader *reader, char field[WIDEST_FIELD + 1])
{
    text_file *text = &reader->text;
    if (!reader->fields_left || reader->next >= reader->end) {
        const int64_t last_line = line_offset(text);
        if (!next_line(text))
            return refuse_line(text, last_line, "the file ends within the %s; is it cut short?",
                               reader->what);
        reader->is_spaced = is_spaced(text, reader->format);
        while (!ends_line(*text->cursor)) text->cursor++;
        for (reader->end = text->cursor; is_blank(reader->end[-1]);) reader->end--;
        reader->next = text->line;
        reader->fields_left = reader->format.count;
    }
    reader->fields_left--;
    if (reader->is_spaced) reader->next = skip_blanks(reader->next);
    const char *const stop =
        reader->next +
        least(reader->is_spaced ? WIDEST_FIELD : reader->format.width, reader->end - reader->next);
    for (; reader->next < stop && !(reader->is_spaced && is_blank(*reader->next)); reader->next++)
        if (!is_blank(*reader->next)) *field++ = (char)(*reader->next ? *reader->next : '?');
    const bool fills_its_columns = (reader->next - text->line) % reader->format.width == 0;
    if (reader->is_spaced || !fills_its_columns) note_number_end(text, reader->next);
    *field = '\0';
    return true;
}

static bool refuse_field(const field_reader *reader, const char *field)
{
    return refuse_line(&reader->text, line_offset(&reader->text),
                       "'%s' cannot be read as one of the %s, in fields %ld wide", field,
                       reader->what, reader->format.width);
}

bool next_integer_field(field_reader *reader, int64_t *number)
{
    char field[WIDEST_FIELD + 1] = "";
    if (!next_field(reader, field)) return false;
    const char *end = scan_integer(field, number);
    return (end && !*end && !strpbrk(field, ".")) || refuse_field(reader, field);
}

bool next_real_field(field_reader *reader, double *number)
{
    char field[WIDEST_FIELD + 1] = "", spelt[WIDEST_FIELD + 32];
    if (!next_field(reader, field)) return false;
    const size_t sign = *field == '+' || *field == '-',
                 length = sign + strspn(field + sign, "0123456789.");
    const char *end = NULL;
    if (length == sign) {
        end = scan_real(field, number);
    } else {
        /* An exponent may lack its letter or its sign. */
        int64_t exponent = -reader->format.scale;
        const char *rest = field + length;
        if (*rest) rest = scan_integer(rest + (strchr("EeDdQq", *rest) != NULL), &exponent);
        exponent = greatest(least(exponent, LARGEST_COUNT), -LARGEST_COUNT);
        if (!memchr(field, '.', length) && !reader->is_spaced) exponent -= reader->format.decimals;
        snprintf(spelt, sizeof spelt, "%.*se%ld", (int)length, field, exponent);
        if (rest && !*rest) end = scan_real(spelt, number);
    }
    return (end && !*end) || refuse_field(reader, field);
}
