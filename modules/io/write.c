/* The operation `write`. */
#include "io/draft.h"
#include "io/exports.h"
#include "io/mesh.h"
#include "io/zip_and_tar.h"
#include "ranks/log.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { FILE_KEY, VALUE, VALUES, POINTS, CELLS, CELL_TYPE, FIRST_NAMED };

typedef struct {
    const char *extension;
    void (*export)(value *given, FILE *to, context *run); /* NULL if it takes several */
    int kinds, most_axes;
} written_format;

enum { NPY, NPZ, MARKET, CSV, NETCDF, XDMF };

static const written_format formats[] = {
    [NPY] = {".npy", export_npy, DENSE, MOST_AXES},
    [NPZ] = {".npz", export_npz, DENSE | SPARSE, MOST_AXES},
    [MARKET] = {".mtx", export_market, DENSE | SPARSE, 2},
    [CSV] = {".csv", export_csv, DENSE, 2},
    [NETCDF] = {".nc", NULL, DENSE, MOST_AXES},
    [XDMF] = {".xdmf", NULL, DENSE, MOST_AXES},
};

static int format_of(step *self)
{
    const char *path = self->arguments[FILE_KEY].text;
    phrase all = {0};
    for (int i = 0; i < COUNT_OF(formats); i++) {
        if (strcasecmp(extension_of(path), formats[i].extension) == 0) return i;
        phrase_list(&all, formats[i].extension);
    }
    return refuse(self, FILE_KEY, "the extension of %s must choose its format: one of %s", path,
                  all.text);
}

/* A lone value is named after its step, if it is no formula. */
static const char *name_of_value(const char *text)
{
    const char *at = text;
    while (isalnum((uint8_t)*at) || *at == '_' || *at == '.') at++;
    return *at || *text == '.' ? "value" : text;
}

/* The points and the cells may also stand among the values. */
static mesh mesh_of(const step *self, list *fields)
{
    const argument *given = self->arguments;
    mesh made = {given[POINTS].value ? &given[POINTS].value->dense : NULL,
                 given[CELLS].value ? &given[CELLS].value->dense : NULL,
                 given[CELL_TYPE].set ? (int)given[CELL_TYPE].integer : FIND_CELL_TYPE};
    const bool is_mesh = *companion_of(given[FILE_KEY].text).text;
    if (given[VALUE].value)
        LIST_APPEND(fields, named_field, name_of_value(given[VALUE].text),
                    &given[VALUE].value->dense);
    for (int i = 0; FIRST_NAMED + i < self->key_count; i++) {
        const named_field one = {given[VALUES].names[i], &given[FIRST_NAMED + i].value->dense};
        if (is_mesh && !made.points && strcmp(one.name, "points") == 0)
            made.points = one.array;
        else if (is_mesh && !made.cells && strcmp(one.name, "cells") == 0)
            made.cells = one.array;
        else
            LIST_APPEND(fields, named_field, one.name, one.array);
    }
    made.fields = fields->items;
    made.field_count = (int)fields->count;
    return made;
}

static void check_keys(step *self, int format)
{
    const argument *given = self->arguments;
    const written_format *spec = &formats[format];
    for (int index = POINTS; index <= CELL_TYPE; index++)
        if (given[index].set && format != XDMF)
            refuse(self, index, "%s is for an .xdmf file", self->keys[index].name);
    if (given[VALUES].set && (spec->export || given[VALUE].set))
        refuse(self, VALUES,
               spec->export ? "a %s file holds one value, so write 'value'"
                            : "give a %s file either 'value' or 'values'",
               spec->extension);
    if (!given[VALUE].set && !given[VALUES].set && format != XDMF)
        fail(BAD_INPUT, "the key 'value' is missing: what to write");
    const value *one = given[VALUE].value;
    if (!one || failed()) return;
    if (!(one->kind & spec->kinds))
        refuse(self, VALUE, "'%s' is sparse, so write it as .npz or .mtx, or else write dense(%s)",
               given[VALUE].text, given[VALUE].text);
    else if (one->dense.shape.axes > spec->most_axes)
        refuse(self, VALUE,
               "a %s file holds at most %d axes, but '%s' is %s; reshape it, or write .npy or .nc",
               spec->extension, spec->most_axes, given[VALUE].text,
               shape_text(one->dense.shape).text);
}

static void plan_several(step *self, int format)
{
    SCOPED(list) fields = {0};
    const mesh all = mesh_of(self, &fields);
    FOR_ALL(field, all.fields, all.field_count) {
        if (format == NETCDF) check_netcdf_name(field->name);
        for (const char *at = field->name; *at; at++)
            if (iscntrl((uint8_t)*at))
                fail(BAD_INPUT, "a value's name may not hold a control character");
        for (const named_field *other = all.fields; other < field; other++)
            if (strcmp(other->name, field->name) == 0)
                fail(BAD_INPUT, "'%s' is named twice", field->name);
    }
    if (failed() || format != XDMF) return;
    if (!all.points || !all.cells)
        fail(BAD_INPUT, "an .xdmf file is a mesh, and needs the keys 'points' and 'cells'");
    else if (check_mesh(&all, self->arguments[FILE_KEY].text))
        self->workspace_bytes = 2 * (dense_share_bytes(all.points, self->ranks) +
                                     dense_share_bytes(all.cells, self->ranks));
}

static void plan(step *self)
{
    const int format = format_of(self);
    if (!failed()) check_keys(self, format);
    if (failed() || (format == NPZ && !can_write_zip())) return;
    const value *one = self->arguments[VALUE].value;
    if (!formats[format].export) plan_several(self, format);
    if (one && one->kind == SPARSE) self->workspace_bytes = export_bytes(&one->sparse, self->ranks);
}

static void warn_of_integer_fill(const step *self, int format)
{
    const argument *given = &self->arguments[VALUE];
    dense *array = &given->value->dense;
    if (format > NPZ || given->value->kind != DENSE || array->type != INT64 || !array->has_fill)
        return;
    if (find_extremes(on_device(&array->data, READ), INT64, array->data.count, array->fill).others)
        warn("integers have no NaN, so the missing elements of '%s' are written as %.0f",
             given->text, array->fill);
}

static void run(step *self)
{
    const char *path = self->arguments[FILE_KEY].text;
    const int format = format_of(self);
    SCOPED(list) fields = {0};
    SCOPED(draft) file = {0};
    SCOPED(draft) arrays = {0};
    const mesh all = mesh_of(self, &fields);
    open_draft(&file, path);
    if (format == XDMF) open_draft(&arrays, companion_of(path).text);
    if (!all_ok()) return; // NOLINT(clang-analyzer-unix.Stream): draft_free() closes it
    if (format == XDMF) {
        export_mesh(&all, path, arrays.path.text, file.file);
    } else if (format == NETCDF) {
        export_netcdf(file.path.text, all.fields, all.field_count);
    } else {
        warn_of_integer_fill(self, format);
        formats[format].export(self->arguments[VALUE].value, file.file, self->context);
    }
    const int64_t bytes = close_draft(&file);
    set_integer(&self->facts, "bytes", bytes + (format == XDMF ? close_draft(&arrays) : 0));
    if (!failed_with(JOB_STOPPED)) locate_failure("%s", path);
    publish_draft(&arrays);
    publish_draft(&file);
    all_ok();
}

const operation write_operation = {
    .name = "write",
    .help = "Give values to another program, as .npy, .npz, .mtx, .csv, .nc or .xdmf",
    .keys =
        {
            [FILE_KEY] = {"file", KEY_WRITTEN_FILE,
                          "its extension chooses the format; missing folders are made"},
            [VALUE] = {"value", KEY_VALUE, "what to write", .optional = true,
                       .kinds = DENSE | SPARSE},
            [VALUES] = {"values", KEY_VALUES, "several arrays, for .nc and .xdmf", .optional = true,
                        .is_inner = true},
            [POINTS] = {"points", KEY_VALUE, "a mesh's coordinates, n x 2 or n x 3",
                        .optional = true, .kinds = DENSE},
            [CELLS] = {"cells", KEY_VALUE,
                       "a row of 3, 4 or 8 points for each cell, counted from 0", .optional = true,
                       .kinds = DENSE},
            [CELL_TYPE] = {"cell_type", KEY_CHOICE,
                           "4 points are a tetrahedron unless this or a plane mesh says otherwise",
                           .optional = true, .choices = cell_type_names},
        },
    .facts = {{"bytes", "of what it wrote"}},
    .phases = {"write"},
    .plan = plan,
    .run = run,
};
