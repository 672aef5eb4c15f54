#include "io/table_sample.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { MOST_LINES = 256, MOST_BYTES = 1 << 16, LEAST_LINES = 8 };

bool is_numeric(cell one, cell_kind kind)
{
    return kind == TEXT_CELL ? looks_like_number(one) : kind > MISSING_CELL;
}

static void count_cells(sample_line *line, char separator)
{
    *line = (sample_line){line->text, line->offset};
    cell one;
    for (const char *at = line->text; at;) {
        at = next_cell(at, separator, &one);
        const cell_kind kind = read_cell(one, &(cell_number){0});
        line->cells++;
        if (kind != EMPTY_CELL) line->filled = line->cells;
        line->numbers += is_numeric(one, kind);
        line->texts += kind == TEXT_CELL && !is_numeric(one, kind);
    }
}

sample_line measured_line(const char *text, char separator)
{
    sample_line line = {text};
    count_cells(&line, separator);
    return line;
}

typedef struct {
    int64_t cells, lines, numbers, texts;
} line_group;

/* Of the lines with equally many cells, those with the most numbers, or else the most lines. */
static line_group main_group(table_sample *of, char separator)
{
    FOR_ITEMS(sample_line, line, &of->lines) count_cells(line, separator);
    line_group best = {0};
    FOR_ITEMS(const sample_line, line, &of->lines) {
        if (line->cells == best.cells) continue;
        line_group same = {line->cells};
        FOR_ITEMS(const sample_line, other, &of->lines)
            if (other->cells == same.cells && other->filled)
                same = (line_group){same.cells, same.lines + 1, same.numbers + other->numbers,
                                    same.texts + other->texts};
        if (same.numbers != best.numbers ? same.numbers > best.numbers : same.lines >= best.lines)
            best = same;
    }
    return best;
}

/* The one that gives the most numbers, and then the fewest texts. With no numbers, the first that
 * cuts most lines alike; for blanks, all of them. */
static char best_separator(table_sample *of)
{
    char best = '\t';
    line_group most = {0};
    for (const char *separator = "\t;|, "; *separator; separator++) {
        const line_group group = main_group(of, *separator);
        const bool cuts =
            group.cells > 1 && (*separator != BLANKS || group.lines == of->lines.count);
        /* Texts such as dates hold blanks and numbers too. */
        if (*separator == BLANKS && most.cells > 1 &&
            (most.lines > group.lines || (most.lines == group.lines && group.texts > most.texts)))
            continue;
        if (group.numbers != most.numbers ? group.numbers < most.numbers
            : group.numbers               ? group.texts >= most.texts
                                          : most.cells || !cuts)
            continue;
        best = *separator;
        most = group;
    }
    return best;
}

static int64_t line_length(const char *line)
{
    const char *end = line;
    while (!ends_line(*end)) end++;
    return end - line;
}

static bool is_empty_row(const char *text, char separator)
{
    if (!separator) return ends_line(text[strspn(text, ",;| \t")]);
    const sample_line line = measured_line(text, separator);
    return line.cells > 1 && !line.filled;
}

/* Excel's line `sep=;` names the separator. Quotes can be followed only once that is known. */
static void collect_lines(text_file *text, table_sample *to)
{
    SCOPED(list) room = {0};
    to->lines.count = 0;
    text_file_select(text, 0, INT64_MAX);
    bool has_numbers = false;
    for (int64_t bytes = 0;
         to->lines.count < (bytes < MOST_BYTES ? MOST_LINES : LEAST_LINES) && next_line(text);) {
        const char *first = text->cursor;
        if (!to->lines.count && strncasecmp(first, "sep=", 4) == 0 && !ends_line(first[4])) {
            if (!to->separator) to->separator = first[4];
            continue;
        }
        if (is_comment(first)) {
            if (has_numbers) continue;
            to->comment.count = 0;
            append_text(&to->comment, first + 1, line_length(first + 1) + 1);
            continue;
        }
        has_numbers |= isdigit((uint8_t)*first) || *first == '-';
        sample_line line = {.offset = line_offset(text)};
        const char *whole = to->separator ? joined_lines(text, to->separator, &room) : text->line;
        if (whole && is_empty_row(whole, to->separator)) continue;
        line.text = whole ? pool_text(&to->memory, whole, line_length(whole) + 1) : NULL;
        if (failed()) return;
        bytes += line_length(line.text);
        LIST_APPEND(&to->lines, sample_line, line.text, line.offset);
    }
}

bool take_sample(text_file *text, char separator, table_sample *made)
{
    *made = (table_sample){separator};
    if (!separator) collect_lines(text, made);
    if (!made->separator && !failed()) made->separator = best_separator(made);
    if (!failed()) collect_lines(text, made);
    if (!failed()) made->usual_cells = main_group(made, made->separator).cells;
    return !failed();
}

void table_sample_free(table_sample *of)
{
    list_free(&of->lines);
    pool_free(&of->memory);
    list_free(&of->comment);
}
