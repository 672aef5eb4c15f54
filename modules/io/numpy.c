/* An .npy file is a magic string, a version, the header's length, a Python dictionary with the keys
 * descr, fortran_order and shape, and then the elements. */
#include "io/numpy.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char MAGIC[] = "\x93NUMPY";
enum { MAGIC_BYTES = 6, LONGEST_HEADER = 1 << 16 };

bool is_npy(const input_file *file) { return head_starts_with(file, MAGIC); }

typedef struct {
    char order, kind;
    int64_t bytes, axes, sizes[MOST_STORED_AXES], offset;
    bool is_column_major;
} npy_head;

static const char *after_spaces(const char *at) { return at + strspn(at, " \t"); }

/* Empty if the key is missing. */
static const char *entry_of(const char *dictionary, const char *key)
{
    const char *at = strstr(dictionary, key);
    at = at ? after_spaces(at + strlen(key) + strspn(at + strlen(key), "'\"")) : "";
    return *at == ':' ? after_spaces(at + 1) : "";
}

/* Python 2 wrote an L after a size. */
static bool parse_sizes(const char *at, npy_head *head)
{
    if (*at != '(') return false;
    for (at = after_spaces(at + 1); isdigit((uint8_t)*at); head->axes++) {
        char *end = NULL;
        head->sizes[head->axes % MOST_STORED_AXES] = strtoll(at, &end, 10);
        at = after_spaces(end + (*end == 'L'));
        if (*at != ',' && *at != ')') return false;
        at = after_spaces(at + (*at == ','));
    }
    return *at == ')';
}

static bool parse_header(const char *dictionary, npy_head *head)
{
    const char *type = entry_of(dictionary, "descr"),
               *order = entry_of(dictionary, "fortran_order");
    if (*type == '[')
        return fail(BAD_INPUT, "it holds records with fields; save each field as an array");
    head->is_column_major = strncmp(order, "True", 4) == 0;
    if (strspn(type, "'\"") != 1 || strspn(type + 1, "<>|=") != 1 || !type[2] ||
        !(head->is_column_major || strncmp(order, "False", 5) == 0) ||
        !parse_sizes(entry_of(dictionary, "shape"), head))
        return fail(BAD_INPUT, "its NumPy header is damaged");
    head->order = type[1];
    head->kind = type[2];
    head->bytes = strtoll(type + 3, NULL, 10);
    return true;
}

static bool read_npy_head(stream *from, npy_head *head)
{
    char magic[MAGIC_BYTES + 1] = "";
    if (!stream_take(from, 0, magic, sizeof magic)) return false;
    const int version = (uint8_t)magic[MAGIC_BYTES], length_bytes = version == 1 ? 2 : 4;
    const int64_t start = MAGIC_BYTES + 2 + length_bytes,
                  length = (int64_t)stream_number(from, MAGIC_BYTES + 2, length_bytes, false);
    if (memcmp(magic, MAGIC, MAGIC_BYTES) != 0 || version < 1 || version > 3 ||
        length > LONGEST_HEADER)
        return fail(BAD_INPUT, "its NumPy header is damaged, or of a version after 3");
    SCOPED_MEMORY char *dictionary = allocate_zeroed(length + 1, 1);
    *head = (npy_head){.offset = start + length};
    return dictionary && stream_take(from, start, dictionary, length) &&
           parse_header(dictionary, head);
}

static bool format_of(const npy_head *head, number_format *format)
{
    const int64_t bytes = head->bytes;
    *format = (number_format){head->kind == 'f'   ? REAL_NUMBER
                              : head->kind == 'i' ? SIGNED_NUMBER
                                                  : UNSIGNED_NUMBER,
                              (int)bytes, head->order == '>'};
    if (strchr("fiub", head->kind) &&
        (bytes == 2 || bytes == 4 || bytes == 8 || (bytes == 1 && head->kind != 'f')))
        return true;
    return fail(BAD_INPUT, "it holds %s, not real numbers or integers of up to 8 bytes",
                head->kind == 'O'           ? "pickled objects"
                : head->kind == 'c'         ? "complex numbers"
                : strchr("SUa", head->kind) ? "text"
                : strchr("Mm", head->kind)  ? "dates or times"
                                            : "another type");
}

/* A sparse matrix's parts may be empty, and then stay closed. */
static void open_array(const input_file *file, bool may_be_empty, file_array *array)
{
    SCOPED(stream) bytes = {0};
    npy_head head = {0};
    if (!stream_open(&bytes, &file->place) || !read_npy_head(&bytes, &head) ||
        !format_of(&head, &array->format) || (may_be_empty && head.axes && !head.sizes[0]))
        return;
    array->is_column_major = head.is_column_major;
    if (!set_file_shape(array, file, head.axes, head.sizes) ||
        !open_plain_array(array, &file->place, head.offset, 0))
        return;
    const int64_t rest =
        bytes.size - head.offset - shape_count(array->described.shape) * head.bytes;
    if (rest > 0)
        warn_of_file(file, "%s follow its array, and are not read", counted(rest, "byte").text);
}

void open_npy(const input_file *file, file_contents *found)
{
    open_array(file, false, &found->array);
    if (!failed()) describe_by_array(found);
}

static input_file member_of(const input_file *archive, const char *name)
{
    input_file member = *archive;
    member.place.member = phrase_of("%s.npy", name);
    return member;
}

static void open_member(const input_file *archive, const char *name, file_array *array)
{
    if (failed()) return;
    const input_file member = member_of(archive, name);
    open_array(&member, true, array);
    locate_in_file(&member);
}

/* Three letters, as bytes or in UTF-32. */
static phrase name_of_form(const input_file *archive)
{
    const input_file member = member_of(archive, "format");
    SCOPED(stream) bytes = {0};
    npy_head head = {0};
    phrase name = {0};
    if (!stream_open(&bytes, &member.place) || !read_npy_head(&bytes, &head)) return name;
    const int width = head.kind == 'U' ? 4 : 1;
    for (int64_t i = 0; i < 3; i++)
        name.text[i] =
            (char)stream_number(&bytes, head.offset + i * width, width, head.order == '>');
    return name;
}

void open_sparse_npz(const input_file *file, file_contents *found)
{
    static const struct {
        const char *name;
        matrix_form form;
        const char *starts, *indices;
    } forms[] = {{"csr", BY_ROWS, "indptr", "indices"},
                 {"csc", BY_COLUMNS, "indptr", "indices"},
                 {"bsr", BY_BLOCK_ROWS, "indptr", "indices"},
                 {"coo", BY_TRIPLETS, "row", "col"},
                 {"dia", BY_DIAGONALS, NULL, "offsets"}};
    const phrase name = name_of_form(file);
    int index = 0;
    while (index < COUNT_OF(forms) && strcmp(forms[index].name, name.text) != 0) index++;
    SCOPED(file_array) extent = {0};
    open_member(file, "shape", &extent);
    if (index == COUNT_OF(forms) || !shapes_equal(extent.described.shape, (shape){1, {2}})) {
        fail(BAD_INPUT,
             "it is no matrix of two axes in one of SciPy's forms csr, csc, bsr, coo and dia");
        return;
    }
    int64_t sizes[2] = {0};
    read_elements(&extent, (range){0, 2}, INT64, sizes);
    stream_finish(&extent.bytes);

    file_matrix *matrix = &found->matrix;
    *matrix = (file_matrix){forms[index].form, forms[index].starts, forms[index].indices};
    if (matrix->starts_name) open_member(file, matrix->starts_name, &matrix->starts);
    open_member(file, matrix->indices_name, &matrix->indices);
    open_member(file, "data", &matrix->values);
    describe_file_matrix(matrix, sizes[0], sizes[1], &found->value);
}

list npy_header(const char *type, shape of)
{
    enum { ALIGNMENT = 64, START = MAGIC_BYTES + 4 };
    phrase text = phrase_of("{'descr': '%s', 'fortran_order': False, 'shape': (", type);
    for (int axis = 0; axis < of.axes; axis++) phrase_add(&text, "%ld,", of.sizes[axis]);
    phrase_add(&text, "), }");
    const int64_t used = (int64_t)strlen(text.text),
                  length = round_up(START + used + 1, ALIGNMENT) - START;
    phrase_add(&text, "%*s\n", (int)(length - used - 1), "");
    list header = {0};
    append_text(&header, MAGIC, MAGIC_BYTES);
    append_text(&header, (char[]){1, 0, (char)length, (char)(length >> 8)}, 4);
    append_text(&header, text.text, length);
    return header;
}
