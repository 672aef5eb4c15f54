#include "io/table_rows.h"

#include "ranks/log.h"

#include <string.h>
#include <strings.h>

bool open_table_rows(const input_file *file, table_rows *made)
{
    if (!text_file_open(&made->text, file) || !find_layout(file, &made->text, &made->layout) ||
        !choose_columns(&file->table, &made->layout, &made->chosen))
        return false;
    made->is_real = allocate_zeroed(made->chosen.count, sizeof *made->is_real);
    return made->is_real;
}

void make_column_real(table_rows *of, int64_t place)
{
    cell_number *cells = of->cells.items;
    for (int64_t i = place; !of->is_real[place] && i < of->rows * of->chosen.count;
         i += of->chosen.count)
        cells[i].real = (double)cells[i].whole;
    of->is_real[place] = true;
}

static inline const char *scan_plain_whole(const char *at, int64_t *number)
{
    enum { MOST_DIGITS = 18 };
    const char *const start = at + (*at == '-'), *end = start;
    uint64_t size = 0;
    for (unsigned digit = 0; (digit = (unsigned)(*end - '0')) < 10; end++) size = size * 10 + digit;
    *number = (int64_t)(start > at ? -size : size);
    return end > start && end - start <= MOST_DIGITS ? end : NULL;
}

/* Nearly every row has only bare numbers of its columns' kinds, and bare words in those not chosen.
 * Returns its end, or NULL for any other row. */
static inline const char *parse_plain_row(table_rows *of, const char *at, cell_number *row)
{
    const char separator = of->layout.separator;
    const int64_t *places = of->chosen.places, last = of->layout.width - 1;
    const bool *is_real = of->is_real;
    for (int64_t k = 0;; k++, at++) {
        const int64_t place = places[k];
        while (*at == ' ' || (*at == '\t' && separator != '\t')) at++;
        if (place != NOT_CHOSEN)
            at = is_real[place] ? scan_real(at, &row[place].real)
                                : scan_plain_whole(at, &row[place].whole);
        else if (*at == '"' || *at == '#' || ends_line(*at))
            return NULL;
        else
            while (*at != separator && !ends_line(*at) && *at != '\t') at++;
        if (!at) return NULL;
        if (k + 1 == of->layout.least_width && k < last && ends_line(*at) && place != NOT_CHOSEN) {
            /* An edge with no weight. */
            if (places[last] != NOT_CHOSEN)
                row[places[last]] =
                    is_real[places[last]] ? (cell_number){.real = 1} : (cell_number){1};
            return at;
        }
        if (k == last) return ends_line(*at) ? at : NULL;
        if (*at != separator && !(separator == BLANKS && *at == '\t')) return NULL;
    }
}

static const char *advice_on(const table_rows *of, cell one, int64_t offset)
{
    const table_layout *in = &of->layout;
    if (read_cell(one, &(cell_number){0}) == COMMA_CELL)
        return "; a decimal comma is read only with a separator other than a comma, which the key "
               "'separator' can set";
    if (looks_like_number(one)) return "; save it without marks between thousands";
    if (offset == in->body && !in->names.count)
        return "; if this line is the header, set 'header: true'";
    return of->chosen.count == 1 ? "; 'as_text: true' reads the column as text" : "";
}

static void store_number(table_rows *of, cell one, int64_t column, int64_t offset, cell_number *row)
{
    const int64_t place = of->chosen.places[column];
    cell_number number;
    const cell_kind kind = read_cell(one, &number);
    if (kind == TEXT_CELL || (kind == COMMA_CELL && !of->layout.has_decimal_comma)) {
        refuse_line(&of->text, offset, "'%s' in column %s is no number%s", cell_text(one).text,
                    column_text(&of->layout, column).text, advice_on(of, one, offset));
        return;
    }
    if (kind == COMMA_CELL && !of->first_comma) of->first_comma = offset + 1;
    if (kind == REAL_CELL && !of->first_point && memchr(one.start, '.', one.end - one.start))
        of->first_point = offset + 1;
    if (kind != WHOLE_CELL) make_column_real(of, place);
    row[place] = kind == WHOLE_CELL && of->is_real[place]
                     ? (cell_number){.real = (double)number.whole}
                     : number;
}

/* Counts its cells, and those up to the last that is not empty. */
static sample_line measure_row(const char *at, char separator, bool *is_open)
{
    sample_line found = {at};
    cell one = {0};
    while (at) {
        at = next_cell(at, separator, &one);
        found.cells++;
        if (one.end > one.start) found.filled = found.cells;
    }
    *is_open = one.is_open;
    return found;
}

/* Returns false if it is none. pandas writes NaN in a table of one column as "". */
static bool parse_any_row(table_rows *of, cell_number *row, list *room)
{
    const table_layout *layout = &of->layout;
    const int64_t offset = line_offset(&of->text);
    bool is_open = false;
    sample_line line = measure_row(of->text.line, layout->separator, &is_open);
    of->spans_lines |= is_open;
    if (is_open && (of->is_shared || !joined_lines(&of->text, layout->separator, room)))
        return false;
    if (is_open) line = measure_row(room->items, layout->separator, &is_open);
    if (!line.filled && (layout->width > 1 || line.cells > 1)) return false;
    if (line.cells < layout->least_width || line.filled > layout->width)
        return refuse_line(&of->text, offset, "the row has %s, but the others have %ld",
                           counted(line.cells, "cell").text,
                           line.filled > layout->width ? layout->width : layout->least_width);
    const char *at = line.text;
    for (int64_t k = 0; k < layout->width && !failed(); k++) {
        static const char weight[] = "1";
        cell one = {weight, weight + 1}, given = {0};
        if (at) at = next_cell(at, layout->separator, &given);
        if (k < layout->least_width || given.end > given.start) one = given;
        if (of->chosen.places[k] == NOT_CHOSEN) continue;
        note_number_end(&of->text, one.end);
        if (!of->chosen.is_text) {
            store_number(of, one, k, offset, row);
            continue;
        }
        row->whole = of->texts.count;
        append_cell(&of->texts, one);
    }
    return !failed();
}

static bool is_total(const char *first_word)
{
    first_word += *first_word == '"';
    return (*first_word | ' ') == 't' && strncasecmp(first_word, "total", strlen("total")) == 0;
}

static bool follows_empty_line(const text_file *text)
{
    const char *end = text->line - 1;
    end -= end > text->window && end[0] == '\n' && end[-1] == '\r';
    return end > text->window && ends_line(end[-1]);
}

static void note_doubt(table_rows *of, line_doubt kind)
{
    if (!of->doubts[kind]) of->doubts[kind] = line_offset(&of->text) + 1;
}

/* Returns whether it is passed over. */
static bool examine_line(table_rows *of)
{
    const text_file *text = &of->text;
    const table_layout *layout = &of->layout;
    const char *first = text->cursor;
    if ((*first == '#' || *first == '%' || *first < ' ') && is_comment(first)) {
        if (layout->holds_text[0] && layout->width > 1 &&
            measured_line(first, layout->separator).cells == layout->width)
            note_doubt(of, COMMENTED_ROW);
        return true;
    }
    if (!of->chosen.is_text && is_total(first)) note_doubt(of, TOTAL_ROW);
    if (layout->width == 1 && line_offset(text) > layout->body && follows_empty_line(text))
        note_doubt(of, EMPTY_LINE);
    return false;
}

/* Returns false if it gave up at `stop`. Until a decimal point is seen where a comma could be one
 * too, rows with any take the slow way, which notes it. */
static bool parse_rows(table_rows *of, int64_t stop)
{
    SCOPED(list) room = {0};
    text_file *text = &of->text;
    while (!failed() && !(of->is_shared && of->spans_lines) && next_line(text)) {
        if (line_offset(text) > stop) return false;
        if (examine_line(of)) continue;
        cell_number *row = list_extend(&of->cells, of->chosen.count, sizeof *row);
        const char *end = row && !of->chosen.is_text ? parse_plain_row(of, text->line, row) : NULL;
        if (end && of->layout.has_decimal_comma && !of->first_point &&
            memchr(text->line, '.', end - text->line))
            end = NULL;
        if (end) {
            note_number_end(text, end);
            text->cursor = end;
        }
        of->rows += end || (row && parse_any_row(of, row, &room));
        of->cells.count = of->rows * of->chosen.count;
    }
    return !failed();
}

static bool check_marks(const table_rows *of, int64_t point, int64_t comma)
{
    return !point || !comma ||
           refuse_line(&of->text, greatest(point, comma) - 1,
                       "here the decimal mark is a %s, and on line %ld a %s; if one stands between "
                       "thousands, save the table without it",
                       point > comma ? "point" : "comma",
                       line_number(&of->text, least(point, comma) - 1),
                       point > comma ? "comma" : "point");
}

bool parse_short_table(table_rows *of)
{
    enum { PLANNED_BYTES = 8 << 20 };
    if (of->text.bytes.size > PLANNED_BYTES) return false;
    text_file_select(&of->text, of->layout.body, INT64_MAX);
    return parse_rows(of, PLANNED_BYTES) && check_marks(of, of->first_point, of->first_comma);
}

static int64_t earliest(int64_t line)
{
    const int64_t first = comm_min(line ? line : INT64_MAX);
    return first == INT64_MAX ? 0 : first;
}

static void warn_of_doubts(const input_file *file, const table_rows *of)
{
    static const char *const texts[] = {
        [TOTAL_ROW] = "this total is read as a row; a # before it would leave it out",
        [COMMENTED_ROW] =
            "this line is taken as a comment; if it is a row, put its first cell in quotes",
        [EMPTY_LINE] =
            "the empty line above is passed over; if it is a missing value, write NA there"};
    for (int kind = 0; kind < DOUBTS; kind++) {
        const int64_t line = earliest(of->doubts[kind]);
        if (line && comm_rank() == 0)
            warn("%s:%ld: %s", file->place.file.path, line_number(&of->text, line - 1),
                 texts[kind]);
    }
}

/* If a quote spans lines, a stretch may have started within it, so rank 0 parses all. */
static void parse_alone(table_rows *of)
{
    if (!failed_with(STEP_FAILED)) take_failure();
    of->rows = of->cells.count = of->texts.count = of->first_point = of->first_comma = 0;
    memset(of->doubts, 0, sizeof of->doubts);
    of->is_shared = false;
    memset(of->is_real, 0, of->chosen.count);
    if (comm_rank() != 0) return;
    text_file_select(&of->text, of->layout.body, INT64_MAX);
    parse_rows(of, INT64_MAX);
}

bool parse_shared_table(const input_file *file, table_rows *of)
{
    open_table_rows(file, of);
    if (!all_ok()) return false;
    of->is_shared = comm_size() > 1;
    text_file_share(&of->text, of->layout.body);
    parse_rows(of, INT64_MAX);
    if (comm_max(of->is_shared && of->spans_lines)) parse_alone(of);
    SCOPED_MEMORY bool *is_real = duplicate(of->is_real, of->chosen.count, sizeof *is_real);
    if (!all_ok()) return false;
    MPI_Allreduce(MPI_IN_PLACE, is_real, (int)of->chosen.count, MPI_C_BOOL, MPI_LOR,
                  MPI_COMM_WORLD);
    for (int64_t place = 0; place < of->chosen.count; place++)
        if (is_real[place]) make_column_real(of, place);
    const int64_t point = earliest(of->first_point), comma = earliest(of->first_comma);
    warn_of_doubts(file, of);
    warn_if_cut(file, &of->text);
    check_marks(of, point, comma);
    return all_ok();
}

void table_rows_free(table_rows *of)
{
    text_file_free(&of->text);
    table_layout_free(&of->layout);
    column_choice_free(&of->chosen);
    list_free(&of->cells);
    list_free(&of->texts);
    release(of->is_real);
}
