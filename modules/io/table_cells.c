#include "io/table_cells.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

static bool is_padding(char c, char separator)
{
    return c == ' ' || (c == '\t' && separator != '\t');
}

static bool ends_cell(char c, char separator)
{
    return ends_line(c) || (separator == BLANKS ? is_blank(c) : c == separator);
}

/* Returns where it ends; NULL if more follows the closing quote, which was then only a character.
 */
static const char *scan_quoted(const char *at, char separator, cell *found)
{
    const char *end = at + 1;
    while (!ends_line(*end) && (*end != '"' || end[1] == '"')) end += 1 + (*end == '"');
    *found = (cell){at + 1, end, true, ends_line(*end)};
    if (found->is_open) return end;
    for (at = end + 1; separator != BLANKS && is_padding(*at, separator);) at++;
    return ends_cell(*at, separator) ? at : NULL;
}

const char *next_cell(const char *at, char separator, cell *found)
{
    while (is_padding(*at, separator)) at++;
    const char *end = *at == '"' ? scan_quoted(at, separator, found) : NULL;
    if (!end) {
        for (end = at; !ends_cell(*end, separator);) end++;
        *found = (cell){at, end};
    }
    while (found->start < found->end && is_blank(*found->start)) found->start++;
    while (found->end > found->start && is_blank(found->end[-1])) found->end--;
    if (separator != BLANKS) return ends_line(*end) ? NULL : end + 1;
    end = skip_blanks(end);
    return ends_line(*end) || (*end == '#' && is_comment(end)) ? NULL : end;
}

static bool is_word(cell one, const char *word)
{
    return (size_t)(one.end - one.start) == strlen(word) &&
           strncasecmp(one.start, word, strlen(word)) == 0;
}

static bool is_whole(cell one)
{
    const char *at = one.start + (*one.start == '-' || *one.start == '+');
    while (at < one.end && isdigit((uint8_t)*at)) at++;
    return at == one.end;
}

cell_kind read_cell(cell one, cell_number *number)
{
    static const char *const missing[] = {"NA", "N/A", "#N/A", "<NA>", "null"};
    number->real = NAN;
    if (one.start == one.end) return EMPTY_CELL;
    if (is_whole(one) && scan_integer(one.start, &number->whole) == one.end) return WHOLE_CELL;
    const char *end = scan_real(one.start, &number->real);
    if (end == one.end) return REAL_CELL;
    char spelt[64];
    const int64_t length = one.end - one.start;
    if (end && *end == ',' && isdigit((uint8_t)end[1]) && length < (int64_t)sizeof spelt) {
        memcpy(spelt, one.start, length);
        spelt[end - one.start] = '.';
        spelt[length] = '\0';
        if (scan_real(spelt, &number->real) == spelt + length) return COMMA_CELL;
    }
    number->real = NAN;
    for (int i = 0; i < COUNT_OF(missing); i++)
        if (is_word(one, missing[i])) return MISSING_CELL;
    return TEXT_CELL;
}

bool looks_like_number(cell one)
{
    const char *at = one.start + (*one.start == '-' || *one.start == '+');
    for (int group = 0;; group++, at++) {
        const char *const start = at;
        while (at < one.end && isdigit((uint8_t)*at)) at++;
        if (at == start || at == one.end) return at > start;
        if (!*at || !strchr(".,'", *at) || (group && at - start != 3)) return false;
    }
}

void append_cell(list *text, cell one)
{
    char *to = list_extend(text, one.end - one.start + 1, 1);
    if (!to) return;
    for (const char *at = one.start; at < one.end; at += 1 + (one.is_quoted && *at == '"'))
        if (*at) *to++ = *at;
    *to++ = '\0';
    text->count = to - (char *)text->items;
}

phrase cell_text(cell one)
{
    enum { LONGEST = 40 };
    phrase text = {0};
    for (const char *at = one.start; at < one.end && at < one.start + LONGEST; at++)
        phrase_add(&text, iscntrl((uint8_t)*at) ? "\\x%02x" : "%c", (uint8_t)*at);
    return text;
}

/* A spreadsheet's errors, such as #N/A and #DIV/0!, are cells. DOS ended a file with a control-Z.
 */
bool is_comment(const char *first_word)
{
    if (*first_word != '#') return *first_word == '%' || *first_word == '\x1a';
    const char *end = first_word + 1;
    while (isupper((uint8_t)*end) || *end == '/' || *end == '0') end++;
    return !is_word((cell){first_word, end}, "#N/A") &&
           (end - first_word < 4 || (*end != '!' && *end != '?'));
}

/* Where it starts within the line; -1 if there is none. */
static int64_t open_cell_in(const char *line, int64_t from, char separator)
{
    cell one = {0};
    const char *start = NULL;
    for (const char *at = line + from; at; at = next_cell(at, separator, &one)) start = at;
    return one.is_open ? start - line : -1;
}

static bool append_line(list *room, const char *line)
{
    bool has_odd_quotes = false;
    const char *end = line;
    for (; !ends_line(*end); end++) has_odd_quotes ^= *end == '"';
    append_text(room, line, end - line);
    append_text(room, "\n", 1);
    return has_odd_quotes;
}

const char *joined_lines(text_file *text, char separator, list *room)
{
    const int64_t first = line_offset(text);
    room->count = 0;
    append_line(room, text->line);
    for (int64_t open = failed() ? -1 : open_cell_in(room->items, 0, separator); open >= 0;) {
        if (room->count > LONGEST_LINE || !next_line(text)) {
            refuse_line(text, first, "a quote is opened and never closed");
            break;
        }
        ((char *)room->items)[room->count - 1] = ' ';
        if (append_line(room, text->line) && !failed())
            open = open_cell_in(room->items, open, separator);
    }
    return failed() ? NULL : room->items;
}
