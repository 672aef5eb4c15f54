/* The operation `read`. */
#include "data/assembly.h"
#include "io/formats.h"
#include "io/raw.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FILE_KEY, DATASET, SHAPE, DTYPE, FILL_VALUE };

static void declare_fill(step *self, value *result)
{
    dense *array = &result->dense;
    const double fill = self->arguments[FILL_VALUE].real;
    if (result->kind != DENSE)
        refuse(self, FILL_VALUE, "fill_value applies to dense arrays, and this is a %s value",
               kinds_text(result->kind, result->record.type).text);
    else if (array->type == INT64 ? fill != floor(fill) || fabs(fill) > 0x1p53
                                  : array->type == FLOAT32 && isinf((float)fill))
        refuse(self, FILL_VALUE, "fill_value %g cannot occur in an array of %s", fill,
               element_type_names[array->type]);
    array->has_fill = true;
    array->fill = array->type == FLOAT32 ? (float)fill : fill;
}

static input_file file_of(const step *self)
{
    const argument *given = self->arguments;
    return (input_file){given[FILE_KEY].text, given[DATASET].text,
                        shape_of(given[SHAPE].axes, given[SHAPE].sizes), (int)given[DTYPE].integer};
}

static bool is_readable(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0 || access(path, R_OK) != 0)
        return fail(BAD_INPUT, "%s: cannot be opened: %s", path, strerror(errno));
    return S_ISREG(file.st_mode) || fail(BAD_INPUT, "%s: is a %s, not a file", path,
                                         S_ISDIR(file.st_mode) ? "folder" : "pipe or device");
}

static bool keys_fit(step *self, const input_file *file, const file_format *format)
{
    const bool has_shape = self->arguments[SHAPE].set, has_type = self->arguments[DTYPE].set;
    if (format->has_datasets && (has_shape || has_type))
        return fail(BAD_INPUT, "%s: is %s, but shape and dtype are for raw binary", file->path,
                    format->name);
    if (!format->has_datasets && file->dataset)
        return refuse(self, DATASET, "%s: is not HDF5, so it has no dataset '%s'", file->path,
                      file->dataset);
    return has_shape == has_type ||
           refuse(self, has_shape ? SHAPE : DTYPE, "raw binary needs both shape and dtype");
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

static void plan(step *self)
{
    const input_file file = file_of(self);
    const file_format *format = is_readable(file.path) ? &file_formats[find_format(&file)] : NULL;
    if (!failed() && keys_fit(self, &file, format)) format->describe(&file, self->values[0]);
    if (self->values[0]->kind == SPARSE) estimate_assembly(self, &self->values[0]->sparse);
    if (failed() && !self->at_fault) self->at_fault = &self->arguments[FILE_KEY];
    if (!failed() && self->arguments[FILL_VALUE].set) declare_fill(self, self->values[0]);
}

static void run(step *self)
{
    const input_file file = file_of(self);
    value *result = self->values[0];
    file_formats[comm_min(find_format(&file))].load(&file, result);
    result->is_complete = all_ok();
    if (result->is_complete && result->kind == SPARSE)
        set_integer(&self->facts, "entries", comm_sum(result->sparse.indices.count));
}

const operation read_operation = {
    .name = "read",
    .help = "Read a value from Matrix Market, Harwell-Boeing, HDF5, netCDF-4 or raw binary",
    .is_source = true,
    .keys =
        {
            [FILE_KEY] = {"file", KEY_INPUT_FILE, "the file; a text file may be gzipped"},
            [DATASET] =
                {"dataset", KEY_TEXT,
                 "path of a dataset, sparse group or hierarchy, if an HDF5 file holds several",
                 .optional = true},
            [SHAPE] = {"shape", KEY_SIZES, "of raw binary, in C order", .optional = true,
                       .least = 1, .greatest = MOST_AXES},
            [DTYPE] = {"dtype", KEY_CHOICE, "of raw binary, little-endian", .optional = true,
                       .choices = raw_type_names},
            [FILL_VALUE] = {"fill_value", KEY_REAL, "the value that marks a missing element",
                            .optional = true},
        },
    .values = {{"result", "what the file holds", DENSE | SPARSE | RECORD}},
    .facts = {{"entries", "stored entries of a sparse matrix, both triangles counted"}},
    .phases = {"read"},
    .plan = plan,
    .run = run,
};
