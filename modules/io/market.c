/* The entries of a Matrix Market file. Each rank parses its own stretch of a coordinate file and
 * passes entries to their owners. A compressed file cannot be entered midway, and the entries of an
 * array are placed by their order, so rank 0 parses those. */
#include "io/market.h"

#include "data/assembly.h"
#include "io/market_header.h"

#include <string.h>

bool is_market(const input_file *file)
{
    return strcasestr(file->head, "%MatrixMarket") || strcasestr(file->head, "% MatrixMarket") ||
           (is_named(file, ".mtx") && !file->table.is_demanded);
}

static value described(const market_header *header)
{
    if (header->is_array)
        return (value){DENSE,
                       .dense = {FLOAT64, shape_of(2 - header->is_vector,
                                                   (int64_t[]){header->rows, header->columns})}};
    return (value){SPARSE, .sparse = {header->rows, header->columns,
                                      .planned_entries = (double)header->entries *
                                                         (header->symmetry == GENERAL ? 1 : 2)}};
}

void open_market(const input_file *file, file_contents *found)
{
    SCOPED(text_file) text = {0};
    market_header header;
    if (!text_file_open(&text, file) || !read_market_header(&text, &header)) return;
    if (header.lacks_field)
        warn_of_file(file, "the banner says neither real, integer nor pattern; taking real");
    found->value = described(&header);
}

typedef struct {
    int64_t row, column; /* from 0 */
    double value;
} entry;

static bool read_index(text_file *text, const char *what, int64_t size, int64_t *index)
{
    if (!read_whole_number(text, what, index)) return false;
    if (*index < 1 || *index > size)
        return refuse_line(text, line_offset(text), "%s is %ld, outside 1 to %ld%s", what, *index,
                           size, *index == 0 ? " (Matrix Market counts from 1, not zero)" : "");
    --*index;
    return true;
}

/* An index in its usual spelling, with the blank after it; NULL for anything else. */
static inline const char *plain_index(const char *at, int64_t size, int64_t *index)
{
    enum { MOST_DIGITS = 18 };
    const char *const start = at;
    uint64_t number = 0;
    for (unsigned digit = 0; (digit = (unsigned)(*at - '0')) < 10; at++)
        number = number * 10 + digit;
    *index = (int64_t)(number - 1);
    return number - 1 < (uint64_t)size && at - start <= MOST_DIGITS && is_blank(*at)
               ? skip_blanks(at + 1)
               : NULL;
}

static inline bool next_entry(text_file *text, const market_header *header, entry *found)
{
    if (!next_market_line(text)) return false;
    *found = (entry){.value = 1};
    /* Nearly every line is plain. The others are read again, word by word. */
    const char *at = plain_index(text->cursor, header->rows, &found->row);
    at = at && !header->is_vector ? plain_index(at, header->columns, &found->column) : at;
    at = at && !header->is_pattern ? scan_real(at, &found->value) : NULL;
    if (at && ends_line(*at)) {
        note_number_end(text, at);
        text->cursor = at;
        return true;
    }
    return read_index(text, "the row", header->rows, &found->row) &&
           (header->is_vector || read_index(text, "the column", header->columns, &found->column)) &&
           (header->is_pattern || read_real_number(text, &found->value)) &&
           finish_market_line(text);
}

static void refuse_clash(text_file *text, const market_header *header, const assembly *build)
{
    const int64_t i = build->clash_row, j = build->clash_column;
    text_file_select(text, header->size_line + 1, INT64_MAX);
    entry one = {0};
    for (bool direct = false, mirror = false;
         !(direct && mirror) && next_entry(text, header, &one);) {
        direct |= one.row == i && one.column == j;
        mirror |= one.row == j && one.column == i;
    }
    refuse_line(text, line_offset(text),
                "entry (%ld, %ld) is the mirror of an earlier one, but a symmetric file holds each "
                "pair once, or else all of both triangles with equal values",
                one.row + 1, one.column + 1);
}

static bool check_count(text_file *text, const market_header *header, int64_t count)
{
    return count == header->entries ||
           refuse_line(text, header->size_line,
                       "%ld entries are declared, but the file holds %ld%s", header->entries, count,
                       count < header->entries ? "; is it cut short?" : "");
}

static void load_coordinates(text_file *text, const market_header *header, sparse *matrix)
{
    const bool is_shared = !text->bytes.packed;
    if (is_shared) text_file_share(text, header->size_line + 1);

    const bool skew = header->symmetry == SKEW_SYMMETRIC;
    SCOPED(assembly) build = assembly_of(matrix, skew ? -1 : header->symmetry == SYMMETRIC);
    assembly_expect(
        &build, least(header->entries, greatest(text->bytes.size, 0) / (int64_t)strlen("1 1\n")));
    bool more = is_shared || comm_rank() == 0;
    int64_t count = 0;
    do {
        entry one;
        for (int i = 0; more && i < ASSEMBLY_BATCH; i++, count++) {
            more = next_entry(text, header, &one);
            if (!more) break;
            assembly_add(&build, one.row, one.column, one.value);
            if (skew && one.row == one.column && one.value != 0)
                refuse_line(text, line_offset(text), "a skew-symmetric matrix has a zero diagonal");
        }
    } while (assembly_exchange(&build) && comm_max(more));
    if (failed() || !check_count(text, header, comm_sum(count))) return;
    assembly_finish(&build);
    if (assembly_has_clash(&build)) refuse_clash(text, header, &build);
}

/* Values run down the columns, and a symmetric file holds the lower triangle. */
static void load_array(text_file *text, const market_header *header, dense *array)
{
    enum { BATCH = 1 << 16 };
    dense_lay_flat(array);
    const range own = own_share(shape_count(array->shape));
    const bool skew = header->symmetry == SKEW_SYMMETRIC;
    double *elements = on_host(&array->data, WRITE);
    SCOPED_MEMORY double *batch = allocate(BATCH, sizeof *batch);
    int64_t count = 0, row = skew, column = 0;
    for (int64_t got = BATCH; got == BATCH;) {
        got = 0;
        while (comm_rank() == 0 && got < BATCH && !failed() && next_market_line(text))
            if (read_real_number(text, &batch[got]) && finish_market_line(text)) got++;
        if (!all_ok()) return;
        got = comm_max(got);
        comm_broadcast(batch, got * (int64_t)sizeof *batch, 0);
        for (int64_t i = 0; i < least(got, header->entries - count); i++) {
            const int64_t at = row * header->columns + column - own.first;
            const int64_t mirror = column * header->columns + row - own.first;
            if (at >= 0 && at < own.count) elements[at] = batch[i];
            if (header->symmetry != GENERAL && mirror >= 0 && mirror < own.count)
                elements[mirror] = skew ? -batch[i] : batch[i];
            if (++row < header->rows) continue;
            column++;
            row = header->symmetry == GENERAL ? 0 : column + skew;
        }
        count += got;
    }
    if (!check_count(text, header, count) || !skew) return;
    const int64_t stride = header->columns + 1;
    for (int64_t at = round_up(own.first, stride); at < own.first + own.count; at += stride)
        elements[at - own.first] = 0;
}

void load_market(const input_file *file, value *const *results)
{
    value *result = results[0];
    SCOPED(text_file) text = {0};
    market_header header = {0};
    if (text_file_open(&text, file) && read_market_header(&text, &header)) {
        const value now = described(&header);
        if (strcmp(value_text(&now).text, value_text(result).text) != 0)
            fail(BAD_INPUT, FILE_HAS_CHANGED);
    }
    if (!all_ok()) return;
    if (header.is_array)
        load_array(&text, &header, &result->dense);
    else
        load_coordinates(&text, &header, &result->sparse);
    if (all_ok()) warn_if_cut(file, &text);
}
