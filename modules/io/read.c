/* The operation `read`. A file's contents decide its format, never its name; only raw binary, which
 * has no header, is known by its keys. */
#include "data/assembly.h"
#include "io/formats.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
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
               kinds_text(result->kind).text);
    else if (array->type == INT64 ? fill != floor(fill) || fabs(fill) > 0x1p53
                                  : array->type == FLOAT32 && isinf((float)fill))
        refuse(self, FILL_VALUE, "fill_value %g cannot occur in an array of %s", fill,
               element_type_names[array->type]);
    array->has_fill = true;
    array->fill = array->type == FLOAT32 ? (float)fill : fill;
}

static bool is_classic_netcdf(const char *path)
{
    char start[4] = "";
    FILE *file = fopen(path, "rb");
    const bool is_read = file && fread(start, 1, sizeof start, file) == sizeof start;
    if (file) fclose(file);
    return is_read && memcmp(start, "CDF", 3) == 0 && start[3] >= 1 && start[3] <= 5;
}

static void plan_raw(step *self, const char *path)
{
    const argument *sizes = &self->arguments[SHAPE], *type = &self->arguments[DTYPE];
    if (!sizes->set || !type->set)
        refuse(self, sizes->set ? SHAPE : DTYPE, "raw binary needs both shape and dtype");
    else
        describe_raw(path, shape_of(sizes->axes, sizes->sizes), (int)type->integer,
                     self->values[0]);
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
    const char *path = self->arguments[FILE_KEY].text, *dataset = self->arguments[DATASET].text;
    const bool is_raw = self->arguments[SHAPE].set || self->arguments[DTYPE].set;
    struct stat file;
    if (stat(path, &file) != 0 || access(path, R_OK) != 0)
        fail(BAD_INPUT, "%s: cannot be opened: %s", path, strerror(errno));
    else if (!S_ISREG(file.st_mode))
        fail(BAD_INPUT, "%s: is a %s, not a file", path,
             S_ISDIR(file.st_mode) ? "folder" : "pipe or device");
    else if (is_classic_netcdf(path))
        fail(BAD_INPUT,
             "%s: is classic netCDF; convert it to netCDF-4 with: nccopy -k nc4 OLD.nc NEW.nc",
             path);
    else if (is_raw && is_hdf5(path))
        fail(BAD_INPUT, "%s: is HDF5, but shape and dtype are for raw binary", path);
    else if (is_hdf5(path))
        describe_hdf5(path, dataset, self->values[0]);
    else if (dataset)
        refuse(self, DATASET, "%s: is not HDF5, so it has no dataset '%s'", path, dataset);
    else if (is_raw)
        plan_raw(self, path);
    else if (is_boeing(path))
        describe_boeing(path, self->values[0]);
    else if (!failed())
        describe_market(path, self->values[0]);
    if (self->values[0]->kind == SPARSE) estimate_assembly(self, &self->values[0]->sparse);
    if (failed() && !self->at_fault) self->at_fault = &self->arguments[FILE_KEY];
    if (!failed() && self->arguments[FILL_VALUE].set) declare_fill(self, self->values[0]);
}

static void run(step *self)
{
    const char *path = self->arguments[FILE_KEY].text;
    value *result = self->values[0];
    if (self->arguments[SHAPE].set)
        load_raw(path, (int)self->arguments[DTYPE].integer, result);
    else if (comm_max(is_hdf5(path)))
        load_hdf5(path, self->arguments[DATASET].text, result);
    else if (comm_max(is_boeing(path)))
        load_boeing(path, result);
    else
        load_market(path, result);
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
    .values = {{"result", "what the file holds", DENSE | SPARSE | HIERARCHY}},
    .facts = {{"entries", "stored entries of a sparse matrix, both triangles counted"}},
    .phases = {"read"},
    .plan = plan,
    .run = run,
};
