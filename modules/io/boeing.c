/* Harwell-Boeing and Rutherford-Boeing files: a title, a line of line counts, the type and sizes,
 * the formats, and then column pointers, row indices and values. Rank 0 reads those three side by
 * side, through a reader each, and hands the entries out as it goes. */
#include "io/boeing.h"

#include "data/assembly.h"
#include "io/fortran_fields.h"

#include <ctype.h>
#include <string.h>

enum { POINTERS, INDICES, VALUES, SECTIONS };
static const char *const section_names[] = {"column pointers", "row indices", "values"};

typedef struct {
    char type[4];
    int64_t rows, columns, entries;
    fortran_format formats[SECTIONS];
    bool has_values, has_right_sides;
} boeing_header;

/* Moves to the line that starts with a type such as RSA, after a line of counts. The title before
 * them may be blank, or look like anything. */
static bool find_type_line(text_file *text, boeing_header *header)
{
    int counts = 0;
    for (int line = 0; line < 3 && next_line(text); line++) {
        const phrase word = current_word(text);
        for (int i = 0; i < 3; i++) header->type[i] = (char)toupper((uint8_t)word.text[i]);
        if (counts >= 3 && strlen(word.text) == 3 && strchr("RIPQC", header->type[0]) &&
            strchr("SUHZR", header->type[1]) && strchr("AE", header->type[2])) {
            text->cursor = skip_blanks(text->cursor + 3);
            return true;
        }
        header->has_right_sides = false;
        int64_t count = 0;
        counts = 0;
        for (const char *at = text->cursor; (at = scan_integer(at, &count)); at = skip_blanks(at))
            if (++counts == 5) header->has_right_sides = count > 0;
    }
    return false;
}

bool is_boeing(const input_file *file)
{
    SCOPED(text_file) text = {0};
    boeing_header header = {0};
    return text_file_open(&text, file) && find_type_line(&text, &header);
}

static bool read_header(text_file *text, const input_file *file, boeing_header *header)
{
    *header = (boeing_header){0};
    if (!text_file_open(text, file) || !find_type_line(text, header))
        return fail(BAD_INPUT, FILE_HAS_CHANGED);
    const int64_t at = line_offset(text);
    const char *type = header->type;
    if (type[0] == 'C') return refuse_line(text, at, "complex matrices are not supported");
    if (type[2] == 'E')
        return refuse_line(text, at, "elemental matrices are not supported; assemble it first");
    if (!read_whole_number(text, "the number of rows", &header->rows) ||
        !read_whole_number(text, "the number of columns", &header->columns) ||
        !read_whole_number(text, "the number of entries", &header->entries) ||
        !check_matrix_sizes(text, header->rows, header->columns, header->entries,
                            strchr("SHZ", type[1])))
        return false;

    header->has_values = type[0] == 'R' || type[0] == 'I';
    if (!next_line(text)) return refuse_line(text, at, "the file ends before the line of formats");
    for (int section = 0; section < VALUES + header->has_values; section++)
        if (!read_fortran_format(text, section_names[section], &header->formats[section]))
            return false;
    return !header->has_right_sides || next_line(text) ||
           refuse_line(text, at, "the file ends within its header");
}

void open_boeing(const input_file *file, file_contents *found)
{
    value *result = &found->value;
    SCOPED(text_file) text = {0};
    boeing_header header;
    if (!read_header(&text, file, &header)) return;
    result->kind = SPARSE;
    result->sparse = (sparse){header.rows, header.columns,
                              .planned_entries =
                                  (double)header.entries * (strchr("SZ", header.type[1]) ? 2 : 1)};
}

typedef struct {
    boeing_header header;
    field_reader sections[SECTIONS];
    int64_t column, column_end, entry; /* the column in hand ends before that entry; all from 0 */
} boeing_file;

static void boeing_file_free(boeing_file *file)
{
    for (int section = 0; section < SECTIONS; section++)
        field_reader_free(&file->sections[section]);
}

/* The header's line counts are often wrong, so each reader reads its way to its section. */
static void open_sections(boeing_file *file, const input_file *from)
{
    const boeing_header *header = &file->header;
    for (int section = 0; section < VALUES + header->has_values; section++) {
        field_reader *reader = &file->sections[section];
        if (!read_header(&reader->text, from, &file->header)) return;
        for (int passed = 0; passed <= section; passed++) {
            start_fields(reader, header->formats[passed], section_names[passed]);
            int64_t left = passed == section    ? 0
                           : passed == POINTERS ? header->columns + 1
                                                : header->entries;
            for (int64_t number = 0; left > 0; left--)
                if (!next_integer_field(reader, &number)) return;
        }
    }
}

static bool next_column(boeing_file *file)
{
    field_reader *reader = &file->sections[POINTERS];
    const int64_t entries = file->header.entries;
    int64_t pointer = 0;
    if (!next_integer_field(reader, &pointer)) return false;
    file->column++;
    const int64_t low = file->column == file->header.columns - 1 ? entries : file->column_end;
    if (pointer < 1 || pointer - 1 < low || pointer - 1 > (file->column < 0 ? 0 : entries))
        return refuse_line(
            &reader->text, line_offset(&reader->text),
            "column pointer %ld is %ld, but the pointers must rise from 1 to one more "
            "than the %ld entries",
            file->column + 2, pointer, entries);
    file->column_end = pointer - 1;
    return true;
}

static bool add_next_entry(boeing_file *file, assembly *build)
{
    const boeing_header *header = &file->header;
    while (file->entry == file->column_end)
        if (file->column == header->columns - 1 || !next_column(file)) return false;
    field_reader *indices = &file->sections[INDICES];
    int64_t row = 0;
    double value = 1;
    if (!next_integer_field(indices, &row) ||
        (header->has_values && !next_real_field(&file->sections[VALUES], &value)))
        return false;
    if (row < 1 || row > header->rows)
        return refuse_line(&indices->text, line_offset(&indices->text),
                           "the row is %ld, outside 1 to %ld", row, header->rows);
    if (header->type[1] == 'Z' && row - 1 == file->column && value != 0)
        return refuse_line(&indices->text, line_offset(&indices->text),
                           "a skew-symmetric matrix has a zero diagonal");
    assembly_add(build, row - 1, file->column, value);
    file->entry++;
    return true;
}

void load_boeing(const input_file *file, value *const *results)
{
    value *result = results[0];
    /* The first pointer ends a column before the first. */
    SCOPED(boeing_file) source = {.column = -2};
    SCOPED(text_file) text = {0};
    const boeing_header *header = &source.header;
    if (read_header(&text, file, &source.header) && comm_rank() == 0) open_sections(&source, file);
    if (header->rows != result->sparse.rows || header->columns != result->sparse.columns)
        fail(BAD_INPUT, FILE_HAS_CHANGED);
    if (!all_ok()) return;

    const char symmetry = header->type[1];
    SCOPED(assembly) build =
        assembly_of(&result->sparse, symmetry == 'Z' ? -1 : symmetry == 'S' || symmetry == 'H');
    bool more = comm_rank() == 0;
    do {
        for (int i = 0; more && i < ASSEMBLY_BATCH; i++) more = add_next_entry(&source, &build);
    } while (assembly_exchange(&build) && comm_max(more));
    if (failed()) return;
    if (comm_rank() == 0) stream_finish(&source.sections[INDICES + header->has_values].text.bytes);
    assembly_finish(&build);
    if (assembly_has_clash(&build))
        fail(BAD_INPUT,
             "entry (%ld, %ld) is given together with its mirror, but a symmetric file holds "
             "each pair once, or else all of both triangles with equal values",
             build.clash_row + 1, build.clash_column + 1);
    if (all_ok()) warn_if_cut(file, &source.sections[INDICES + header->has_values].text);
}
