/* Objects follow one another, big-endian. Each starts with its class and sizes, in integers of 4 or
 * 8 bytes. Nothing says how wide a scalar is, so that is the width at which the objects fit. */
#include "io/petsc.h"

#include <string.h>

enum {
    FIRST_CLASS = 1211200,
    VECTOR = 1211214,
    MATRIX = 1211216,
    INDEX_SET = 1211218,
    LAST_CLASS = 1211240
};
enum { DENSE_MATRIX = -1 };

/* 0 if the file starts with no class. */
static int integer_bytes(const input_file *file)
{
    uint32_t words[2];
    memcpy(words, file->head, sizeof words);
    const uint32_t class = __builtin_bswap32(words[!words[0]]);
    return class != VECTOR && class != MATRIX && class != INDEX_SET ? 0 : words[0] ? 4 : 8;
}

bool is_petsc(const input_file *file) { return integer_bytes(file); }

typedef struct {
    int64_t class, rows, columns, entries, data;
} petsc_object;

typedef struct {
    number_format integers, scalars;
    int64_t wanted, count;
    petsc_object found;
    phrase names;
} object_search;

static int64_t next_integer(stream *from, const object_search *search, int64_t *at)
{
    const int bytes = search->integers.bytes;
    const uint64_t bits = stream_number(from, *at, bytes, true);
    *at += bytes;
    return bytes == 4 ? (int32_t)bits : (int64_t)bits;
}

static double data_bytes(const petsc_object *of, const object_search *search)
{
    const double rows = (double)of->rows, entries = (double)of->entries;
    if (of->class == INDEX_SET) return rows * search->integers.bytes;
    if (of->entries == DENSE_MATRIX) return rows * (double)of->columns * search->scalars.bytes;
    return (rows + entries) * search->integers.bytes + entries * search->scalars.bytes;
}

/* Objects of other classes cannot be measured, so the list ends at the first. */
static void list_objects(stream *from, int64_t size, object_search *search)
{
    for (int64_t at = 0; at < size && !failed(); search->count++) {
        petsc_object one = {next_integer(from, search, &at), .columns = 1, .entries = DENSE_MATRIX};
        const bool is_known = one.class == VECTOR || one.class == MATRIX || one.class == INDEX_SET;
        if (!is_known && one.class >= FIRST_CLASS && one.class <= LAST_CLASS) return;
        one.rows = next_integer(from, search, &at);
        if (one.class == MATRIX) {
            one.columns = next_integer(from, search, &at);
            one.entries = next_integer(from, search, &at);
        }
        if (!is_known || one.rows < 0 || one.columns < 0 || one.entries < DENSE_MATRIX)
            fail(BAD_INPUT, "the header of its object %ld is damaged", search->count);
        if (failed() || !stream_reaches(from, (double)at + data_bytes(&one, search))) return;
        one.data = at;
        at += (int64_t)data_bytes(&one, search);
        if (search->count == search->wanted) search->found = one;
        phrase_list(&search->names, phrase_of("%ld (%s)", search->count,
                                              one.class == MATRIX   ? "a matrix"
                                              : one.class == VECTOR ? "a vector"
                                                                    : "an index set")
                                        .text);
    }
}

static object_search find_objects(const input_file *file, int64_t wanted)
{
    static const int widths[] = {8, 4, 16};
    SCOPED(stream) bytes = {0};
    const int64_t size = stream_open(&bytes, &file->place) ? stream_finish(&bytes) : 0;
    failure as_doubles = {0};
    for (int i = 0; i < COUNT_OF(widths) && !failed(); i++) {
        object_search search = {
            {SIGNED_NUMBER, integer_bytes(file), true}, {REAL_NUMBER, widths[i], true}, wanted};
        list_objects(&bytes, size, &search);
        if (!failed()) return search;
        const failure cause = take_failure();
        if (!i) as_doubles = cause;
    }
    restore_failure(&as_doubles);
    return (object_search){0};
}

static void open_sparse(const input_file *file, const object_search *search, file_contents *found)
{
    const petsc_object *one = &search->found;
    const int64_t indices = one->data + one->rows * search->integers.bytes,
                  values = indices + one->entries * search->integers.bytes;
    file_matrix *matrix = &found->matrix;
    *matrix = (file_matrix){BY_ROW_LENGTHS, "the rows' lengths", "columns"};
    open_plain_vector(&matrix->starts, &file->place, search->integers,
                      (range){one->data, one->rows});
    open_plain_vector(&matrix->indices, &file->place, search->integers,
                      (range){indices, one->entries});
    open_plain_vector(&matrix->values, &file->place, search->scalars,
                      (range){values, one->entries});
    describe_file_matrix(matrix, one->rows, one->columns, &found->value);
}

void open_petsc(const input_file *file, file_contents *found)
{
    int64_t wanted = 0;
    const char *end = file->dataset ? scan_integer(file->dataset, &wanted) : "";
    const object_search search = find_objects(file, end && !*end ? wanted : -1);
    const petsc_object *one = &search.found;
    if (!one->class || (!file->dataset && search.count > 1)) refuse_dataset(file, &search.names);
    if (search.scalars.bytes == 16)
        fail(BAD_INPUT, "its scalars are complex, or of quadruple precision");
    if (search.scalars.bytes == 4) warn_of_file(file, "by its length, its scalars are float32");
    if (failed()) return;
    if (one->entries != DENSE_MATRIX) {
        open_sparse(file, &search, found);
        return;
    }
    found->array.format = one->class == INDEX_SET ? search.integers : search.scalars;
    if (set_file_shape(&found->array, file, 1 + (one->class == MATRIX),
                       (int64_t[]){one->rows, one->columns}) &&
        open_plain_array(&found->array, &file->place, one->data, 0))
        describe_by_array(found);
}
