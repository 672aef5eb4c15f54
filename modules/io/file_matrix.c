#include "io/file_matrix.h"

#include "data/assembly.h"

static int64_t length_of(const file_array *part)
{
    return part->described.shape.axes ? shape_count(part->described.shape) : 0;
}

static int64_t block_side(const file_matrix *stored, int axis)
{
    const shape *sizes = &stored->values.described.shape;
    return stored->form == BY_BLOCK_ROWS && sizes->axes == 3 ? sizes->sizes[1 + axis] : 1;
}

static int64_t line_count(const file_matrix *stored, const sparse *matrix)
{
    return stored->form == BY_COLUMNS ? matrix->columns : matrix->rows / block_side(stored, 0);
}

static void check_lengths(const file_matrix *stored, const sparse *matrix)
{
    const shape *values = &stored->values.described.shape;
    const int64_t indices = length_of(&stored->indices), starts = length_of(&stored->starts),
                  groups = values->axes ? values->sizes[0] : 0;
    const int64_t needed = stored->form == BY_DIAGONALS ? 0
                           : stored->form == BY_TRIPLETS
                               ? indices
                               : line_count(stored, matrix) + (stored->form != BY_ROW_LENGTHS);
    const int64_t axes = stored->form == BY_BLOCK_ROWS ? 3 : stored->form == BY_DIAGONALS ? 2 : 1;
    if (starts != needed || matrix->rows % block_side(stored, 0) ||
        matrix->columns % block_side(stored, 1))
        fail(BAD_INPUT, "its '%s' has %ld elements, which does not suit a %ld x %ld matrix",
             stored->starts_name, starts, matrix->rows, matrix->columns);
    if ((indices != groups && !stored->has_spare_room) || (groups && values->axes != axes))
        fail(BAD_INPUT, "its '%s' and 'data' differ in length", stored->indices_name);
}

void describe_file_matrix(const file_matrix *stored, int64_t rows, int64_t columns, value *result)
{
    if (rows < 1 || columns < 1 || (double)greatest(rows, columns) > MOST_ELEMENTS)
        fail(BAD_INPUT, "a matrix of %ld x %ld is empty or impossible", rows, columns);
    if (stored->starts.format.kind == REAL_NUMBER || stored->indices.format.kind == REAL_NUMBER)
        fail(BAD_INPUT, "its '%s' is not a vector of integers",
             stored->indices.format.kind == REAL_NUMBER ? stored->indices_name
                                                        : stored->starts_name);
    if (failed()) return;
    result->kind = SPARSE;
    result->sparse = (sparse){rows, columns, .planned_entries = (double)length_of(&stored->values)};
    check_lengths(stored, &result->sparse);
}

/* This rank's part of the stored values, which it reads a batch at a time. */
typedef struct {
    file_matrix *stored;
    assembly build;
    range lines;
    int64_t line, at, end; /* of the next value */
    int64_t *starts, *rows, *indices;
    double *values;
} entry_reader;

static void entry_reader_free(entry_reader *of)
{
    assembly_free(&of->build);
    release(of->starts);
    release(of->rows);
    release(of->indices);
    release(of->values);
}

static void sum_row_lengths(entry_reader *from, int64_t entries)
{
    int64_t total = 0;
    if (from->starts) read_elements(&from->stored->starts, from->lines, INT64, from->starts + 1);
    for (int64_t i = 1; i <= from->lines.count && !failed(); i++) {
        if (from->starts[i] < 0 || from->starts[i] > entries - total)
            fail(BAD_INPUT, "the length of row %ld is damaged", from->lines.first + i - 1);
        else
            from->starts[i] = total += from->starts[i];
    }
    const int64_t before = comm_sum_before(total);
    for (int64_t i = 0; i <= from->lines.count && !failed(); i++)
        from->starts[i] = before + (i ? from->starts[i] : 0);
}

static void read_starts(entry_reader *from)
{
    file_matrix *stored = from->stored;
    const int64_t block = block_side(stored, 0) * block_side(stored, 1),
                  entries = least(length_of(&stored->indices), length_of(&stored->values));
    const range lines = from->lines = own_share(line_count(stored, from->build.matrix));
    const int64_t *starts = from->starts = allocate(lines.count + 1, sizeof *starts);
    if (stored->form == BY_ROW_LENGTHS)
        sum_row_lengths(from, entries);
    else
        read_elements(&stored->starts, (range){lines.first, lines.count + 1}, INT64, from->starts);
    for (int64_t i = 0; i <= lines.count && !failed(); i++)
        if (starts[i] < (i ? starts[i - 1] : 0) || starts[i] > (lines.first + i ? entries : 0))
            fail(BAD_INPUT, "%s[%ld] is %ld, but it must rise from 0 to at most %ld",
                 stored->starts_name, lines.first + i, starts[i], entries);
    if (failed()) return;
    if (comm_rank() == comm_size() - 1 && starts[lines.count] != entries && !stored->has_spare_room)
        fail(BAD_INPUT, "%s ends at %ld, but there are %ld entries", stored->starts_name,
             starts[lines.count], entries);
    from->at = starts[0] * block;
    from->end = starts[lines.count] * block;
}

static bool is_index(const char *name, int64_t at, int64_t index, int64_t size)
{
    return (index >= 0 && index < size) ||
           fail(BAD_INPUT, "%s[%ld] is %ld, outside 0 to %ld", name, at, index, size - 1);
}

static void add_lines(entry_reader *from, range batch)
{
    const file_matrix *stored = from->stored;
    const sparse *matrix = from->build.matrix;
    const int64_t width = stored->form == BY_COLUMNS ? matrix->rows : matrix->columns;
    for (int64_t k = 0, at = batch.first; k < batch.count && !failed(); k++, at++) {
        while (from->starts[from->line + 1] <= at) from->line++;
        const int64_t line = from->lines.first + from->line, index = from->indices[k];
        if (!is_index(stored->indices_name, at, index, width)) return;
        if (stored->form == BY_COLUMNS)
            assembly_add(&from->build, index, line, from->values[k]);
        else
            assembly_add(&from->build, line, index, from->values[k]);
    }
}

static void add_blocks(entry_reader *from, range batch)
{
    const int64_t height = block_side(from->stored, 0), width = block_side(from->stored, 1),
                  size = height * width;
    for (int64_t k = 0, at = batch.first; k < batch.count && !failed(); k++, at++) {
        const int64_t block = at / size, index = from->indices[block - batch.first / size];
        while (from->starts[from->line + 1] <= block) from->line++;
        if (is_index(from->stored->indices_name, block, index, from->build.matrix->columns / width))
            assembly_add(&from->build,
                         (from->lines.first + from->line) * height + at % size / width,
                         index * width + at % width, from->values[k]);
    }
}

static void add_triplets(entry_reader *from, range batch)
{
    file_matrix *stored = from->stored;
    const sparse *matrix = from->build.matrix;
    read_elements(&stored->starts, batch, INT64, from->rows);
    for (int64_t k = 0; k < batch.count && !failed(); k++)
        if (is_index(stored->starts_name, batch.first + k, from->rows[k], matrix->rows) &&
            is_index(stored->indices_name, batch.first + k, from->indices[k], matrix->columns))
            assembly_add(&from->build, from->rows[k], from->indices[k], from->values[k]);
}

/* As in SciPy, what lies outside the matrix and the zeros are no entries. */
static void add_diagonals(entry_reader *from, range batch, int64_t length)
{
    const sparse *matrix = from->build.matrix;
    for (int64_t k = 0, at = batch.first; k < batch.count && !failed(); k++, at++) {
        const int64_t column = at % length,
                      offset = from->indices[at / length - batch.first / length];
        if (from->values[k] != 0 && column < matrix->columns && offset <= column &&
            offset > column - matrix->rows)
            assembly_add(&from->build, column - offset, column, from->values[k]);
    }
}

static void add_batch(entry_reader *from)
{
    file_matrix *stored = from->stored;
    const range batch = {from->at, least(from->end - from->at, ASSEMBLY_BATCH)};
    if (!batch.count) return;
    const shape *values = &stored->values.described.shape;
    const int64_t each = shape_count(*values) / values->sizes[0], first = batch.first / each;
    read_elements(&stored->indices,
                  (range){first, divide_up(batch.first + batch.count, each) - first}, INT64,
                  from->indices);
    read_elements(&stored->values, batch, FLOAT64, from->values);
    from->at += batch.count;
    switch (stored->form) {
    case BY_BLOCK_ROWS: add_blocks(from, batch); break;
    case BY_TRIPLETS: add_triplets(from, batch); break;
    case BY_DIAGONALS: add_diagonals(from, batch, each); break;
    default: add_lines(from, batch);
    }
}

void load_file_matrix(file_matrix *stored, sparse *matrix)
{
    SCOPED(entry_reader) reader = {stored, assembly_of(matrix, 0)};
    const int64_t entries = length_of(&stored->values), batch = least(entries, ASSEMBLY_BATCH);
    if (stored->form == BY_TRIPLETS || stored->form == BY_DIAGONALS) {
        reader.at = own_share(entries).first;
        reader.end = reader.at + own_share(entries).count;
        reader.rows = allocate(batch, sizeof *reader.rows);
    } else {
        read_starts(&reader);
    }
    reader.indices = allocate(batch, sizeof *reader.indices);
    reader.values = allocate(batch, sizeof *reader.values);
    if (!all_ok()) return;

    assembly_expect(&reader.build, entries);
    do add_batch(&reader);
    while (assembly_exchange(&reader.build) && comm_max(reader.at < reader.end));
    stream_finish(&stored->starts.bytes);
    stream_finish(&stored->indices.bytes);
    stream_finish(&stored->values.bytes);
    if (!failed()) assembly_finish(&reader.build);
}

void file_matrix_free(file_matrix *of)
{
    file_array_free(&of->starts);
    file_array_free(&of->indices);
    file_array_free(&of->values);
}
