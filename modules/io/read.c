/* The operation `read`. */
#include "core/device.h"
#include "data/assembly.h"
#include "io/joining.h"
#include "io/raw.h"

#include <math.h>
#include <string.h>

enum {
    FILE_KEY,
    DATASET,
    SHAPE,
    DTYPE,
    FILL_VALUE,
    REGION,
    BYTE_ORDER_KEY,
    FORMAT,
    COLUMNS,
    SEPARATOR,
    HEADER,
    AS_TEXT
};
enum { RESULT, IDS };

static const char *const format_names[] = {"table", "edges", NULL};
static const char *const separator_names[] = {"comma", "semicolon", "tab", "space", "bar", NULL};

/* Text takes up to this many times the memory of the value that it spells. */
enum { MOST_UNPACKED_FACTOR = 4 };

static input_file file_of(const step *self, int index, opening_purpose purpose)
{
    const argument *given = self->arguments;
    input_file file = plain_file(given[FILE_KEY].names[index], given[DATASET].text);
    file.place.file.most_unpacked = MOST_UNPACKED_FACTOR * memory_of_node() *
                                    (double)divide_up(self->ranks, device_node_ranks());
    file.purpose = purpose;
    file.is_joined = given[FILE_KEY].name_count > 1;
    file.raw_shape = shape_of(given[SHAPE].axes, given[SHAPE].sizes);
    file.raw_format = raw_format_of(given[DTYPE].integer, given[BYTE_ORDER_KEY].integer);
    file.table =
        (table_request){(char)(given[SEPARATOR].set ? ",;\t |"[given[SEPARATOR].integer] : 0),
                        !given[HEADER].set      ? FIND_HEADER
                        : given[HEADER].integer ? HAS_HEADER
                                                : HAS_NO_HEADER,
                        given[COLUMNS].names, given[COLUMNS].name_count, given[FORMAT].integer};
    file.table.is_text = given[AS_TEXT].integer;
    for (int key_index = FORMAT; key_index <= AS_TEXT; key_index++)
        file.table.is_demanded |= given[key_index].set;
    return file;
}

static bool keys_fit(step *self, const input_file *file, const file_format *format)
{
    const argument *given = self->arguments;
    if (given[SHAPE].set && format->open != open_raw)
        return fail(BAD_INPUT, "is %s, but shape is for raw binary", format->name);
    if (!format->has_datasets && file->dataset)
        return refuse(self, DATASET, "is %s, so it has no dataset '%s'", format->name,
                      file->dataset);
    for (int index = FORMAT; index <= AS_TEXT; index++)
        if (given[index].set && !format->has_columns)
            return refuse(self, index, "is %s, but %s is for tables", format->name,
                          self->keys[index].name);
    if (given[BYTE_ORDER_KEY].integer && !given[SHAPE].set)
        return refuse(self, BYTE_ORDER_KEY, "is %s, but byte_order is for raw binary",
                      format->name);
    return true;
}

typedef struct {
    file_part *parts;
    int64_t count;
    double workspace_bytes;
} file_parts;

static void file_parts_free(file_parts *of)
{
    FOR_ALL(part, of->parts, of->count) value_free(&part->value);
    release(of->parts);
}

static element_type asked_type(const step *self, element_type otherwise)
{
    const argument *given = &self->arguments[DTYPE];
    return given->set ? natural_type(raw_format_of(given->integer, false)) : otherwise;
}

/* A text is held whole before its part of the value is taken. */
static double workspace_of(const step *self, const file_contents *found)
{
    const dense *array = &found->value.dense;
    if (found->value.kind != DENSE || !array->shape.axes) return 0;
    const argument *region = &self->arguments[REGION];
    const shape wanted = region->set ? shape_of(region->axes, region->sizes) : array->shape;
    return found->array.read
               ? file_array_workspace(&found->array, divide_up(shape_count(wanted), self->ranks),
                                      asked_type(self, array->type))
               : dense_share_bytes(array, self->ranks);
}

static file_parts open_files(step *self, opening_purpose purpose)
{
    const int count = self->arguments[FILE_KEY].name_count;
    file_parts all = {allocate(count, sizeof *all.parts)};
    while (all.count < count && !failed()) {
        file_part *part = &all.parts[all.count];
        *part = (file_part){file_of(self, (int)all.count, purpose)};
        all.count++;
        part->format = find_format(&part->file);
        SCOPED(file_contents) found = {0};
        if (part->format && keys_fit(self, &part->file, part->format))
            part->format->open(&part->file, &found);
        if (!failed()) all.workspace_bytes = fmax(all.workspace_bytes, workspace_of(self, &found));
        part->stored_size = found.array.read ? found.array.format.bytes : 0;
        part->value = take_description(&found);
        if (count > 1 && part->value.kind != DENSE)
            fail(BAD_INPUT, "is a %s value, and only dense ones can be joined",
                 kinds_text(part->value.kind, part->value.record.type).text);
        locate_in_file(&part->file);
    }
    return all;
}

static void declare_fill(step *self, dense *array)
{
    const double fill = self->arguments[FILL_VALUE].real;
    if (array->type == INT64 ? fill != floor(fill) || fabs(fill) > 0x1p53
                             : array->type == FLOAT32 && isinf((float)fill))
        refuse(self, FILL_VALUE, "fill_value %g cannot occur in an array of %s", fill,
               element_type_names[array->type]);
    array->has_fill = true;
    array->fill = array->type == FLOAT32 ? (float)fill : fill;
}

static dense describe_array(step *self, const file_parts *all, box *region)
{
    dense array = describe_joined(all->parts, all->count);
    *region = region_argument(self, REGION, array.shape, "the array");
    array.shape = shape_of(array.shape.axes, region->sizes);
    change_type(&array, asked_type(self, array.type));
    if (self->arguments[FILL_VALUE].set) declare_fill(self, &array);
    array.is_streamed = self->should_stream;
    return array;
}

/* Assembly needs as much again as it keeps, and half as much more unless the file is symmetric.
 * A batch of entries is on its way to other ranks. */
static void estimate_assembly(step *self, const sparse *matrix)
{
    enum { TRAVELLING_BYTES = 24 };
    const double kept = sparse_share_bytes(matrix, self->ranks);
    const double batch = fmin(matrix->planned_entries / self->ranks, ASSEMBLY_BATCH);
    self->optional_bytes = kept / 2 + TRAVELLING_BYTES * batch * (1 - 1.0 / self->ranks);
    self->workspace_bytes = kept + self->optional_bytes;
}

static void plan_array(step *self, const file_parts *all)
{
    value *result = self->values[RESULT];
    result->kind = DENSE;
    FOR_ALL(part, all->parts, all->count)
        if (!value_has_shape(&part->value)) return;
    result->dense = describe_array(self, all, &(box){0});
    if (has_attribute(&all->parts->value.dense.labels.about, CATEGORIES))
        promise_categories(&result->dense.labels);
    self->optional_bytes = self->workspace_bytes = self->should_stream ? 0 : all->workspace_bytes;
    self->can_stream = true;
    FOR_ALL(part, all->parts, all->count) self->can_stream &= !part->format->load;
    if (self->should_stream)
        phrase_add(&self->note, "%sis streamed, since it does not fit in memory",
                   *self->note.text ? ", and " : "");
}

static void plan_other(step *self, value *described)
{
    for (int index = DTYPE; index <= REGION; index++)
        if (self->arguments[index].set)
            refuse(self, index, "%s applies to dense arrays, and this is a %s value",
                   self->keys[index].name,
                   kinds_text(described->kind, described->record.type).text);
    *self->values[RESULT] = *described;
    *described = (value){0};
    const sparse *matrix = &self->values[RESULT]->sparse;
    if (matrix->rows) estimate_assembly(self, matrix);
    if (self->arguments[FORMAT].integer)
        *self->values[IDS] = (value){DENSE, .dense = {INT64, {matrix->rows > 0, {matrix->rows}}}};
}

static void plan(step *self)
{
    self->values[IDS]->kind = NO_VALUE;
    if (self->arguments[SHAPE].set && !self->arguments[DTYPE].set)
        refuse(self, SHAPE, "raw binary needs both shape and dtype");
    SCOPED(file_parts) all = open_files(self, TO_PLAN);
    if (failed() && !self->at_fault) self->at_fault = &self->arguments[FILE_KEY];
    if (failed()) return;
    if (all.count > 1) self->note = phrase_of("joins %ld files", all.count);
    if (all.parts->value.kind == DENSE)
        plan_array(self, &all);
    else
        plan_other(self, &all.parts->value);
}

/* Later steps have been planned by the description. */
static bool replace_description(value *planned, value now)
{
    if (planned->kind != now.kind ||
        (value_has_shape(planned) && strcmp(value_text(planned).text, value_text(&now).text) != 0))
        fail(BAD_INPUT, FILE_HAS_CHANGED);
    value_free(planned);
    *planned = now;
    return all_ok();
}

static void load_array(step *self, file_parts *all)
{
    FOR_ALL(part, all->parts, all->count) {
        if (!part->format->load) continue;
        if (part > all->parts && stop_if_asked(self->context)) return;
        report_progress(self->context, "file %ld of %ld", part - all->parts + 1, all->count);
        part->format->load(&part->file, (value *[]){&part->value});
        locate_in_file(&part->file);
        if (!all_ok()) return;
    }
    box region;
    const argument *fill = &self->arguments[FILL_VALUE];
    if (replace_description(self->values[RESULT],
                            (value){DENSE, .dense = describe_array(self, all, &region)}))
        load_joined(all->parts, all->count, region, fill->set ? fill->real : NAN, self->context,
                    &self->values[RESULT]->dense);
    else if (all->count == 1)
        locate_in_file(&all->parts->file);
}

static void load_other(step *self, file_part *part)
{
    SCOPED(file_contents) found = {0};
    part->file.purpose = TO_LOAD;
    part->format->open(&part->file, &found);
    if (all_ok() && part->format->load)
        part->format->load(&part->file, (value *[]){&found.value, self->values[IDS]});
    if (!failed() && found.matrix.form) load_file_matrix(&found.matrix, &found.value.sparse);
    locate_in_file(&part->file);
    if (all_ok() && !replace_description(self->values[RESULT], take_description(&found)))
        locate_in_file(&part->file);
}

static void run(step *self)
{
    value *result = self->values[RESULT];
    SCOPED(file_parts) all = open_files(self, TO_CHECK);
    if (!failed() && all.parts->value.kind != result->kind) fail(BAD_INPUT, FILE_HAS_CHANGED);
    for (int64_t i = 0; all_ok() && i < all.count; i++) agree_on_format(all.parts[i].format);
    if (failed()) return;
    if (result->kind == DENSE)
        load_array(self, &all);
    else
        load_other(self, all.parts);
    result->is_complete = all_ok();
    self->values[IDS]->is_complete = result->is_complete && self->values[IDS]->kind == DENSE;
    if (result->is_complete && result->kind == SPARSE)
        set_integer(&self->facts, "entries", comm_sum(result->sparse.indices.count));
}

const operation read_operation = {
    .name = "read",
    .help = "Read a value from HDF5, netCDF, NumPy, MATLAB, PETSc, a matrix or table of text, or "
            "raw binary",
    .is_source = true,
    .keys =
        {
            [FILE_KEY] =
                {"file", KEY_INPUT_FILE,
                 "the file; or a list or pattern of files, to be joined along the first axis"},
            [DATASET] = {"dataset", KEY_TEXT,
                         "which dataset, variable, member or object, if the file holds several",
                         .optional = true},
            [SHAPE] = {"shape", KEY_SIZES, "of raw binary, in C order", .optional = true,
                       .least = 1, .greatest = MOST_AXES},
            [DTYPE] = {"dtype", KEY_CHOICE,
                       "of raw binary; for other formats, what to convert an array to",
                       .optional = true, .choices = raw_type_names},
            [FILL_VALUE] = {"fill_value", KEY_REAL, "the value that marks a missing element",
                            .optional = true},
            [REGION] = {"region", KEY_REGION, "the part of an array to read", .optional = true},
            [BYTE_ORDER_KEY] = {"byte_order", KEY_CHOICE, "of raw binary; little unless it is set",
                                .optional = true,
                                .choices = (const char *const[]){"little", "big", NULL}},
            [FORMAT] = {"format", KEY_CHOICE, "take a text as a table, or as a graph's edges",
                        .optional = true, .choices = format_names},
            [COLUMNS] = {"columns", KEY_WORDS,
                         "of a table: names, numbers from 0, or ranges such as p0..p63",
                         .optional = true},
            [SEPARATOR] = {"separator", KEY_CHOICE, "of a table, if it is not to be found",
                           .optional = true, .choices = separator_names},
            [HEADER] = {"header", KEY_BOOLEAN,
                        "whether a table has one, if that is not to be found", .optional = true},
            [AS_TEXT] = {"as_text", KEY_BOOLEAN,
                         "take a table's column as text, even where it holds numbers",
                         .optional = true},
        },
    .values = {[RESULT] = {"result", "what the file holds", DENSE | SPARSE | RECORD},
               [IDS] = {"ids", "of an edge list's vertices, rising", DENSE}},
    .facts = {{"entries", "stored entries of a sparse matrix, both triangles counted"}},
    .phases = {"read"},
    .plan = plan,
    .run = run,
};
