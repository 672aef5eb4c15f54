/* A column holds numbers if most of its cells do. The rows start with the first line that has no
 * text in such a column, or else right after the header, which is the last line above that one with
 * a text for each column. */
#include "io/table_layout.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    const input_file *file;
    const text_file *text;
    const sample_line *lines;
    int64_t count, usual_cells;
    table_layout *made;
} layout_search;

static bool fits(const layout_search *in, const sample_line *line)
{
    return line->cells >= in->made->least_width && line->filled <= in->made->width;
}

/* Empty cells at the ends of all lines are no columns. */
static void measure_width(layout_search *in)
{
    table_layout *made = in->made;
    FOR_ALL(line, in->lines, in->count)
        if (line->cells == in->usual_cells) made->width = greatest(made->width, line->filled);
    made->least_width = made->width = greatest(made->width, 1);
    if (in->file->table.is_edge_list && made->width <= 3 && made->width >= 2) {
        made->least_width = 2;
        made->width = 3;
    }
}

static void classify_columns(layout_search *in)
{
    table_layout *made = in->made;
    made->holds_numbers = pool_allocate(&made->memory, made->width, sizeof(bool));
    made->holds_text = pool_allocate(&made->memory, made->width, sizeof(bool));
    SCOPED_MEMORY int32_t(*counts)[2] = allocate_zeroed(made->width, sizeof *counts);
    int64_t numbered = 0;
    FOR_ALL(line, in->lines, in->count) numbered += fits(in, line) && line->numbers;
    made->is_evident = numbered && (2 * numbered >= in->count || made->separator != BLANKS);
    FOR_ALL(line, in->lines, failed() ? 0 : in->count) {
        const char *at = fits(in, line) && (line->numbers || !numbered) ? line->text : NULL;
        for (int64_t k = 0; at && k < made->width; k++) {
            cell one;
            at = next_cell(at, made->separator, &one);
            const cell_kind kind = read_cell(one, &(cell_number){0});
            if (kind > MISSING_CELL) counts[k][is_numeric(one, kind)]++;
        }
    }
    /* In one column, no other cell tells a line with text from the lines above the rows. */
    if (made->width == 1 && numbered && !failed()) {
        const sample_line *line = in->lines;
        while (!line->numbers) line++;
        counts[0][0] = (int32_t)(in->lines + in->count - line - numbered);
    }
    for (int64_t k = 0; k < made->width && !failed(); k++) {
        made->holds_text[k] = counts[k][0] > counts[k][1];
        made->holds_numbers[k] = counts[k][1] && !made->holds_text[k];
    }
}

/* What a line has in the columns of numbers. */
typedef struct {
    int64_t texts, numbers, wholes, missing;
    bool starts_with_text, starts_with_number, starts_empty;
    bool rises; /* its whole numbers do */
    int64_t first_whole, last_whole;
    int64_t placeholders; /* texts such as . and <0.1, which stand in a number's place */
    bool has_label;       /* in a column of text */
} line_facts;

static line_facts facts_of(const layout_search *in, const sample_line *line)
{
    line_facts found = {.rises = true};
    const char *at = line->text;
    for (int64_t k = 0; at && k < in->made->width; k++) {
        cell one;
        cell_number number;
        at = next_cell(at, in->made->separator, &one);
        const cell_kind kind = read_cell(one, &number);
        const bool is_number = is_numeric(one, kind), is_text = kind == TEXT_CELL && !is_number;
        if (k == 0) {
            found.starts_with_text = is_text;
            found.starts_with_number = is_number;
            found.starts_empty = kind == EMPTY_CELL;
        }
        found.has_label |= in->made->holds_text[k] && is_text && isalnum((uint8_t)*one.start);
        if (!in->made->holds_numbers[k]) continue;
        found.placeholders += is_text && strchr("<>#.-?*", *one.start);
        found.texts += is_text;
        found.numbers += is_number;
        found.missing += kind == MISSING_CELL;
        if (kind != WHOLE_CELL) continue;
        if (!found.wholes) found.first_whole = number.whole;
        found.rises &= !found.wholes++ || number.whole > found.last_whole;
        found.last_whole = number.whole;
    }
    return found;
}

static bool is_row(const layout_search *in, const sample_line *line)
{
    const line_facts facts = facts_of(in, line);
    return fits(in, line) && !facts.texts && facts.numbers + facts.missing;
}

/* R leaves out the name of the first column, and pandas leaves it empty. */
static bool is_header(const layout_search *in, const sample_line *line)
{
    const int64_t width = in->made->least_width;
    const line_facts facts = facts_of(in, line);
    return facts.texts > facts.numbers && line->filled >= width - (width > 2) &&
           line->filled <= in->made->width && !(facts.numbers && facts.starts_with_number);
}

static void add_names(table_layout *to, const char *at, int64_t first)
{
    SCOPED(list) text = {0};
    for (int64_t k = first; at && k < to->width && !failed(); k++) {
        cell one;
        at = next_cell(at, to->separator, &one);
        text.count = 0;
        append_cell(&text, one);
        if (text.count > 1)
            LIST_APPEND(&to->names, column_name, pool_text(&to->memory, text.items, text.count), k);
    }
}

static int64_t number_of(const layout_search *in, const sample_line *line)
{
    return in->file->purpose == TO_PLAN ? line_number(in->text, line->offset) : 0;
}

static void take_header(const layout_search *in, const sample_line *line)
{
    const bool lacks_first = line->cells < in->made->least_width, is_first = !in->made->names.count;
    if (is_first && lacks_first)
        warn_of_file(in->file,
                     "the header on line %ld is one name short, so the first column is "
                     "taken to have none",
                     number_of(in, line));
    else if (is_first && !in->file->table.columns && in->made->width > 1 &&
             facts_of(in, line).starts_empty)
        warn_of_file(in->file, "its first column has no name, and may only number the rows; "
                               "'columns' can leave it out");
    add_names(in->made, line->text, lacks_first);
}

/* Returns the line after it. */
static const sample_line *guess_header(const layout_search *in, const sample_line *line)
{
    warn_of_file(in->file, "line %ld is taken as the header; if it is a row, set 'header: false'",
                 number_of(in, line));
    take_header(in, line);
    return line + 1;
}

/* pandas names columns 0, 1, 2 unless told otherwise, statistics by years, and spectra by
 * wavelengths. */
static const sample_line *after_rising_header(const layout_search *in, const sample_line *row)
{
    enum { FIRST_YEAR = 1700, LAST_YEAR = 2200 };
    const line_facts first = facts_of(in, row);
    const bool is_blank_separated = in->made->separator == BLANKS;
    if (row + 1 == in->lines + in->count || !first.rises || first.wholes != first.numbers ||
        first.wholes < 2 + is_blank_separated - first.starts_empty || in->file->table.is_edge_list)
        return row;
    const line_facts second = facts_of(in, row + 1);
    const bool is_usual = (!first.first_whole && first.last_whole == first.wholes - 1) ||
                          (first.first_whole >= FIRST_YEAR && first.last_whole <= LAST_YEAR),
               differs = second.wholes < second.numbers;
    if ((first.starts_empty && !second.starts_empty) ||
        (is_usual && differs && first.wholes > 2 && !is_blank_separated))
        return guess_header(in, row);
    if (is_usual || differs)
        warn_of_file(in->file,
                     "line %ld is taken as a row; if it is the header, set 'header: true'",
                     number_of(in, row));
    return row;
}

/* With no header of texts. A line that may be a faulty row counts as one, to be refused as such. */
static const sample_line *body_without_header(const layout_search *in, const sample_line *row)
{
    const sample_line *body = row;
    for (; body > in->lines; body--) {
        const line_facts above = facts_of(in, body - 1);
        if (fits(in, body - 1) && above.wholes > 1 && above.wholes == above.numbers &&
            above.texts == 1 && above.starts_with_text && in->file->table.header == FIND_HEADER)
            return guess_header(in, body - 1);
        if (!above.starts_with_number && !(fits(in, body - 1) && above.numbers)) break;
    }
    if (body > in->lines)
        warn_of_file(in->file,
                     "line %ld has no name for each of the %ld columns, and is taken as a title",
                     number_of(in, body - 1), in->made->least_width);
    return body == row && in->file->table.header == FIND_HEADER ? after_rising_header(in, row)
                                                                : body;
}

/* Among texts, a first line that comes again is a row. */
static const sample_line *body_of_texts(const layout_search *in, const sample_line *first)
{
    if (in->file->table.header == HAS_NO_HEADER) return first;
    for (const sample_line *line = first + 1; line < in->lines + in->count; line++)
        if (in->file->table.header == FIND_HEADER && strcmp(line->text, first->text) == 0)
            return first;
    if (in->file->table.header == FIND_HEADER && !in->file->table.columns)
        return guess_header(in, first);
    take_header(in, first);
    return first + 1;
}

static bool is_faulty_row(const layout_search *in, const sample_line *line)
{
    const line_facts facts = facts_of(in, line);
    return fits(in, line) &&
           (facts.numbers ||
            (facts.placeholders && (facts.has_label || facts.placeholders == facts.texts)));
}

/* A header may have several lines, such as one of units. Beside a column of text, or with only one
 * of numbers, such a line could also be a row. */
static const sample_line *after_header(const layout_search *in, const sample_line *last,
                                       const sample_line *row)
{
    const sample_line *first = last;
    while (first > in->lines && first[-1].cells == last->cells && is_header(in, first - 1)) first--;
    if (last + 1 < row && last[1].cells == last->cells && !is_faulty_row(in, last + 1) &&
        facts_of(in, last + 1).texts)
        last++;
    if (last > first && (facts_of(in, last).has_label || in->made->width == 1))
        warn_of_file(in->file, "lines %ld to %ld are taken as the header, and not as rows",
                     number_of(in, first), number_of(in, last));
    for (; first <= last; first++) take_header(in, first);
    return last + 1;
}

static const sample_line *find_body(const layout_search *in)
{
    const sample_line *const end = in->lines + in->count, *row = in->lines, *first = in->lines,
                             *header = NULL;
    while (first < end - 1 && !fits(in, first)) first++;
    while (row < end && !is_row(in, row)) row++;
    if (row == end) return body_of_texts(in, first);
    if (in->file->table.header == HAS_NO_HEADER) return first;
    for (const sample_line *line = in->lines; line < row && !(header && is_faulty_row(in, line));
         line++)
        if (is_header(in, line)) header = line;
    if (!header && in->file->table.header == FIND_HEADER) return body_without_header(in, row);
    return after_header(in, header ? header : first, row);
}

static bool is_digits(const char *from, const char *end)
{
    while (from < end && isdigit((uint8_t)*from)) from++;
    return from == end;
}

/* 1,5 under one name may be one number, and 1,05 most likely is. */
static void refuse_split_decimals(const layout_search *in, const sample_line *body)
{
    bool is_suspect = body > in->lines && body[-1].cells == 1;
    if (in->made->separator != ',' || in->made->width != 2 || in->file->table.separator ||
        in->made->names.count || in->file->table.is_edge_list)
        return;
    FOR_ALL(line, body, in->lines + in->count - body) {
        cell whole, part = {0};
        const char *rest = next_cell(line->text, ',', &whole);
        if (rest) next_cell(rest, ',', &part);
        if (read_cell(whole, &(cell_number){0}) != WHOLE_CELL ||
            (rest && (part.start != rest || !is_digits(part.start, part.end))))
            return;
        is_suspect |= rest && *rest == '0' && part.end > rest + 1;
    }
    if (is_suspect)
        refuse_line(
            in->text, body->offset,
            "this may be two columns, or one with a decimal comma; set 'separator' to comma "
            "for the first, or to semicolon for the second");
}

/* 1,234 is a thousand and more where a point is the decimal mark, and 1.234 where a comma is. */
static void warn_of_grouping(const layout_search *in, const sample_line *body)
{
    const char separator = in->made->separator, mark = separator == ';' ? '.' : ',';
    cell example = {0};
    FOR_ALL(line, body, separator == ',' ? 0 : in->lines + in->count - body) {
        cell one;
        for (const char *at = line->text; at;) {
            at = next_cell(at, separator, &one);
            const char *digits = one.start + (*one.start == '-'),
                       *found = memchr(one.start, mark, one.end - one.start);
            if (!found || read_cell(one, &(cell_number){0}) == TEXT_CELL) continue;
            if (one.end - found != 4 || found - digits > 3 || *digits == '0') return;
            example = one;
        }
    }
    if (example.start)
        warn_of_file(in->file,
                     "'%c' is read as the decimal mark in %s, and not as one between thousands",
                     mark, cell_text(example).text);
}

bool find_layout(const input_file *file, text_file *text, table_layout *made)
{
    SCOPED(table_sample) sample = {0};
    *made = (table_layout){0};
    if (!take_sample(text, file->table.separator, &sample)) return false;
    if (!sample.lines.count) return fail(BAD_INPUT, "the file is empty");
    made->separator = sample.separator;
    layout_search in = {file, text, sample.lines.items, sample.lines.count, sample.usual_cells,
                        made};
    measure_width(&in);
    classify_columns(&in);
    if (failed()) return false;
    made->has_decimal_comma = made->separator != ',' && (made->width > 1 || file->table.separator);
    if (!made->is_evident && !file->table.is_demanded) return true;

    const sample_line *body = find_body(&in);
    if (body == in.lines + in.count) return fail(BAD_INPUT, "it has no rows below its header");
    made->body = body->offset;
    refuse_split_decimals(&in, body);
    warn_of_grouping(&in, body);
    if (!made->names.count && sample.comment.count &&
        measured_line(sample.comment.items, made->separator).filled == made->width)
        add_names(made, sample.comment.items, 0);
    return !failed();
}

phrase column_text(const table_layout *of, int64_t column)
{
    FOR_ITEMS(const column_name, name, &of->names)
        if (name->column == column) return phrase_of("'%.100s'", name->text);
    return phrase_of("%ld", column);
}

void table_layout_free(table_layout *of)
{
    list_free(&of->names);
    pool_free(&of->memory);
}
