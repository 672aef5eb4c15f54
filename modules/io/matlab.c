/* After a header of 128 bytes come elements, each with a tag that gives its type and length. A
 * variable is a matrix element, compressed or not, which holds elements for its flags, sizes, name
 * and contents. matio is not used, since it reads a cut or damaged file without complaint. */
#include "io/matlab.h"

#include <string.h>

enum { HEADER_BYTES = 128, VERSION_AT = 124, DEEPEST_STRUCT = 32 };
enum { INT32_DATA = 5, UINT32_DATA = 6, MATRIX_DATA = 14, COMPRESSED_DATA = 15 };
enum {
    CELL_CLASS = 1,
    STRUCT_CLASS,
    OBJECT_CLASS,
    CHAR_CLASS,
    SPARSE_CLASS,
    DOUBLE_CLASS,
    SINGLE_CLASS,
    UINT64_CLASS = 15,
    OPAQUE_CLASS = 17
};
enum { LOGICAL_FLAG = 0x200, COMPLEX_FLAG = 0x800 };

static bool has_order(const input_file *file, const char *mark)
{
    return memcmp(file->head + VERSION_AT, mark, 4) == 0;
}

bool is_matlab(const input_file *file)
{
    return has_order(file, "\0\1IM") || has_order(file, "\1\0MI");
}

/* The elements within a stretch of a stream. */
typedef struct {
    stream *bytes;
    bool is_big_endian;
    int64_t at, end;
} element_cursor;

typedef struct {
    uint32_t type;
    range data;
} element;

static uint32_t word_at(const element_cursor *in, int64_t offset)
{
    return (uint32_t)stream_number(in->bytes, offset, 4, in->is_big_endian);
}

static bool refuse_damage(int64_t offset)
{
    return fail(BAD_INPUT, "it is cut short or damaged, in the element at byte %ld", offset);
}

/* Up to 4 bytes of data share 8 with a short tag. */
static element next_element(element_cursor *in)
{
    const uint32_t first = word_at(in, in->at);
    const element found = first >> 16 ? (element){first & 0xffff, {in->at + 4, first >> 16}}
                                      : (element){first, {in->at + 8, word_at(in, in->at + 4)}};
    if (failed() || found.data.first + found.data.count > in->end || first >> 16 > 4) {
        refuse_damage(in->at);
        in->at = in->end;
        return (element){0};
    }
    const int64_t length = found.data.first + found.data.count - in->at;
    in->at += found.type == COMPRESSED_DATA ? length : round_up(length, 8);
    return found;
}

static element_cursor inside(const element_cursor *outer, element of)
{
    return (element_cursor){outer->bytes, outer->is_big_endian, of.data.first,
                            of.data.first + of.data.count};
}

static phrase text_at(const element_cursor *in, range text)
{
    phrase found = {0};
    stream_take(in->bytes, text.first, found.text, least(text.count, sizeof found.text - 1));
    return found;
}

typedef struct {
    uint32_t flags, class;
    int64_t axes, sizes[MOST_STORED_AXES];
    phrase name;
    element_cursor contents;
} variable;

/* An empty field has no elements at all. */
static variable variable_in(const element_cursor *outer, element of)
{
    variable found = {.class = DOUBLE_CLASS, .axes = 2, .contents = inside(outer, of)};
    element_cursor *in = &found.contents;
    if (of.type != MATRIX_DATA) refuse_damage(of.data.first);
    if (failed() || !of.data.count) return found;
    const element flags = next_element(in);
    if (flags.type != UINT32_DATA) refuse_damage(of.data.first);
    found.flags = word_at(in, flags.data.first);
    found.class = found.flags & 0xff;
    if (found.class != OPAQUE_CLASS) {
        const element sizes = next_element(in);
        found.axes = sizes.data.count / 4;
        if (found.axes < 2 || (sizes.type != INT32_DATA && sizes.type != UINT32_DATA))
            refuse_damage(of.data.first);
        for (int64_t axis = 0; axis < least(found.axes, MOST_STORED_AXES); axis++)
            found.sizes[axis] = (int32_t)word_at(in, sizes.data.first + 4 * axis);
    }
    found.name = text_at(in, next_element(in).data);
    return found;
}

static bool holds_numbers(const variable *one)
{
    return one->class >= SPARSE_CLASS && one->class <= UINT64_CLASS;
}

static bool has_fields(const variable *one)
{
    return one->class == STRUCT_CLASS && one->axes == 2 && one->sizes[0] == 1 && one->sizes[1] == 1;
}

typedef struct {
    const char *wanted; /* with slashes; NULL to list all */
    phrase names;
    int64_t count;
    variable found;
    stream_place place;
} variable_search;

static void visit_variable(variable one, const phrase *path, int depth, variable_search *search);

static void visit_fields(variable *of, const phrase *path, int depth, variable_search *search)
{
    element_cursor *in = &of->contents;
    const int64_t width = word_at(in, next_element(in).data.first);
    const range names = next_element(in).data;
    if (depth == DEEPEST_STRUCT)
        fail(BAD_INPUT, "its structs nest deeper than the limit of %d", depth);
    /* The names are read first, since going back in compressed data starts it again. */
    SCOPED_MEMORY char *all = stream_reaches(in->bytes, (double)(names.first + names.count))
                                  ? allocate(names.count, 1)
                                  : NULL;
    if (!all || !stream_take(in->bytes, names.first, all, names.count)) return;
    for (int64_t at = 0; width && at + width <= names.count && !failed(); at += width) {
        const phrase inner = phrase_of("%s/%.*s", path->text, (int)least(width, 256), all + at);
        visit_variable(variable_in(in, next_element(in)), &inner, depth + 1, search);
        if (search->wanted && search->count) return;
    }
}

static void visit_variable(variable one, const phrase *path, int depth, variable_search *search)
{
    const char *wanted = search->wanted;
    const size_t length = strlen(path->text);
    if (failed() || (wanted && strncmp(wanted, path->text, length) != 0)) return;
    if (has_fields(&one)) {
        if (!wanted || wanted[length] == '/') visit_fields(&one, path, depth, search);
        return;
    }
    if (wanted && wanted[length]) return;
    phrase_list(&search->names,
                holds_numbers(&one) ? path->text : phrase_of("%s (no numbers)", path->text).text);
    if (!wanted && !holds_numbers(&one)) return;
    search->count++;
    search->found = one;
    search->place = one.contents.bytes->place;
}

/* MATLAB keeps its objects' data in a variable with no name. */
static void visit_file(const input_file *file, variable_search *search)
{
    SCOPED(stream) bytes = {0};
    if (!stream_open(&bytes, &file->place)) return;
    element_cursor top = {&bytes, has_order(file, "\1\0MI"), HEADER_BYTES, bytes.size};
    while (top.at < top.end && !failed()) {
        element next = next_element(&top);
        if (search->wanted && search->count) continue;
        SCOPED(stream) unpacked = {0};
        element_cursor in = top;
        if (next.type == COMPRESSED_DATA && next.data.count) {
            stream_place place = file->place;
            place.deflated = next.data;
            if (!stream_open(&unpacked, &place)) return;
            in = (element_cursor){&unpacked, top.is_big_endian, 0, INT64_MAX};
            next = next_element(&in);
        }
        const variable one = variable_in(&in, next);
        if (*one.name.text) visit_variable(one, &one.name, 0, search);
    }
}

/* Numbers are stored in any type that holds them exactly, whatever their class. */
static number_format format_of(const element_cursor *in, element of)
{
    static const number_format formats[] = {
        [1] = {SIGNED_NUMBER, 1},   [2] = {UNSIGNED_NUMBER, 1}, [3] = {SIGNED_NUMBER, 2},
        [4] = {UNSIGNED_NUMBER, 2}, [5] = {SIGNED_NUMBER, 4},   [6] = {UNSIGNED_NUMBER, 4},
        [7] = {REAL_NUMBER, 4},     [9] = {REAL_NUMBER, 8},     [12] = {SIGNED_NUMBER, 8},
        [13] = {UNSIGNED_NUMBER, 8}};
    number_format format = formats[of.type < COUNT_OF(formats) ? of.type : 0];
    if (!format.bytes) {
        refuse_damage(of.data.first);
        format.bytes = 1;
    }
    format.is_big_endian = in->is_big_endian;
    return format;
}

static void open_dense(const input_file *file, variable *one, file_contents *found)
{
    file_array *array = &found->array;
    if (!set_file_shape(array, file, one->axes, one->sizes)) return;
    const element numbers = next_element(&one->contents);
    array->format = format_of(&one->contents, numbers);
    array->is_column_major = true;
    if (numbers.data.count != shape_count(array->described.shape) * array->format.bytes)
        refuse_damage(numbers.data.first);
    if (!open_plain_array(array, &one->contents.bytes->place, numbers.data.first, 0)) return;
    array->described.type = one->class == DOUBLE_CLASS   ? FLOAT64
                            : one->class == SINGLE_CLASS ? FLOAT32
                                                         : INT64;
    describe_by_array(found);
}

static void open_sparse(variable *one, file_contents *found)
{
    file_matrix *matrix = &found->matrix;
    *matrix = (file_matrix){BY_COLUMNS, "jc", "ir", .has_spare_room = true};
    file_array *const parts[] = {&matrix->indices, &matrix->starts, &matrix->values};
    int64_t entries = 0;
    for (int i = 0; i < COUNT_OF(parts) && !failed(); i++) {
        const element numbers = next_element(&one->contents);
        number_format format = format_of(&one->contents, numbers);
        /* MATLAB tags a logical matrix's bytes as doubles. */
        if (parts[i] == &matrix->values && one->flags & LOGICAL_FLAG &&
            numbers.data.count < entries * format.bytes)
            format = (number_format){UNSIGNED_NUMBER, 1};
        if (parts[i] == &matrix->starts && numbers.data.count >= 4)
            entries = word_at(&one->contents, numbers.data.first + numbers.data.count - 4);
        open_plain_vector(parts[i], &one->contents.bytes->place, format,
                          (range){numbers.data.first, numbers.data.count / format.bytes});
    }
    describe_file_matrix(matrix, one->sizes[0], one->sizes[1], &found->value);
}

void open_matlab(const input_file *file, file_contents *found)
{
    phrase wanted = phrase_of("%s", file->dataset ? file->dataset + (*file->dataset == '/') : "");
    for (char *dot = wanted.text; (dot = strchr(dot, '.'));) *dot = '/';
    variable_search search = {file->dataset ? wanted.text : NULL};
    visit_file(file, &search);
    if (search.count != 1) {
        search = (variable_search){0};
        visit_file(file, &search);
        refuse_dataset(file, &search.names);
        return;
    }
    variable *one = &search.found;
    if (!holds_numbers(one) || one->flags & COMPLEX_FLAG)
        fail(BAD_INPUT, "'%s' holds %s, not real numbers or integers",
             wanted.text[0] ? wanted.text : one->name.text,
             holds_numbers(one)           ? "complex numbers"
             : one->class == CHAR_CLASS   ? "text"
             : one->class == CELL_CLASS   ? "a MATLAB cell array"
             : one->class == STRUCT_CLASS ? "a MATLAB array of structs"
                                          : "a MATLAB object, such as a table or dates");
    SCOPED(stream) bytes = {0};
    if (failed() || !stream_open(&bytes, &search.place)) return;
    one->contents.bytes = &bytes;
    if (one->class == SPARSE_CLASS)
        open_sparse(one, found);
    else
        open_dense(file, one, found);
}
