/* The operation `read`. A file's contents decide its format, never its name. */
#include "io/formats.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FILE_KEY, DATASET, FILL_VALUE };

static void declare_fill(step *self, value *result)
{
    dense *array = &result->dense;
    const double fill = self->arguments[FILL_VALUE].real;
    if (result->kind != DENSE)
        refuse(self, FILL_VALUE, "fill_value applies to dense arrays, and this file is sparse");
    else if (array->type == INT64 ? fill != floor(fill) || fabs(fill) > 0x1p53
                                  : array->type == FLOAT32 && isinf((float)fill))
        refuse(self, FILL_VALUE, "fill_value %g cannot occur in an array of %s", fill,
               element_type_names[array->type]);
    array->has_fill = true;
    array->fill = array->type == FLOAT32 ? (float)fill : fill;
}

static void plan(step *self)
{
    const char *path = self->arguments[FILE_KEY].text, *dataset = self->arguments[DATASET].text;
    struct stat file;
    if (stat(path, &file) != 0 || access(path, R_OK) != 0)
        fail(BAD_INPUT, "%s: cannot be opened: %s", path, strerror(errno));
    else if (!S_ISREG(file.st_mode))
        fail(BAD_INPUT, "%s: is a %s, not a file", path,
             S_ISDIR(file.st_mode) ? "folder" : "pipe or device");
    else if (is_hdf5(path))
        describe_hdf5(path, dataset, self->values[0]);
    else if (dataset)
        refuse(self, DATASET, "%s: is not HDF5, so it has no dataset '%s'", path, dataset);
    else if (is_boeing(path))
        describe_boeing(path, self->values[0]);
    else if (!failed())
        describe_market(path, self->values[0]);
    if (failed() && !self->at_fault) self->at_fault = &self->arguments[FILE_KEY];
    if (!failed() && self->arguments[FILL_VALUE].set) declare_fill(self, self->values[0]);
}

static void run(step *self)
{
    const char *path = self->arguments[FILE_KEY].text;
    value *result = self->values[0];
    if (comm_max(is_hdf5(path)))
        load_hdf5(path, self->arguments[DATASET].text, result);
    else if (comm_max(is_boeing(path)))
        load_boeing(path, result);
    else
        load_market(path, result);
    result->is_complete = all_ok();
    if (result->is_complete && result->kind == SPARSE)
        set_integer(&self->facts, "entries", comm_sum(result->sparse.values.count));
}

const operation read_operation = {
    .name = "read",
    .help = "Read a matrix or an array from a Matrix Market, Harwell-Boeing or HDF5 file",
    .is_source = true,
    .keys =
        {
            [FILE_KEY] = {"file", KEY_INPUT_FILE, "the file; a text file may be gzipped"},
            [DATASET] = {"dataset", KEY_TEXT,
                         "path of a dataset or sparse group, if an HDF5 file holds several",
                         .optional = true},
            [FILL_VALUE] = {"fill_value", KEY_REAL, "the value that marks a missing element",
                            .optional = true},
        },
    .values = {{"result", "what the file holds", DENSE | SPARSE}},
    .facts = {{"entries", "stored entries of a sparse matrix, both triangles counted"}},
    .phases = {"read"},
    .plan = plan,
    .run = run,
};
