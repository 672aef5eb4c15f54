/* Reads what describes a dataset: its attributes, and the dimension scales of HDF5 and netCDF-4. */
#include "io/h5_input.h"

#include <hdf5_hl.h>
#include <string.h>

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_among(const char *name, const char *const *starts)
{
    while (*starts && !starts_with(name, *starts)) starts++;
    return *starts;
}

static void read_text(hid_t found, hid_t type, const char *name, attributes *to)
{
    if (H5Tis_variable_str(type) > 0) {
        char *words = NULL;
        if (H5Aread(found, type, (void *)&words) >= 0) set_text(to, name, words ? words : "");
        H5free_memory(words);
    } else {
        SCOPED_MEMORY char *words = allocate_zeroed((int64_t)H5Tget_size(type) + 1, 1);
        if (words && H5Aread(found, type, words) >= 0) set_text(to, name, words);
    }
}

typedef struct {
    attributes *to;
    const char *const *left_out;
} attribute_search;

/* Numbers, a boolean or one text. Other kinds, such as references, mean nothing in another file. */
static herr_t read_attribute(hid_t object, const char *name, const H5A_info_t *info, void *data)
{
    (void)info;
    const attribute_search *search = data;
    if (is_among(name, search->left_out)) return 0;
    SCOPED(h5_id) found = H5Aopen(object, name, H5P_DEFAULT);
    SCOPED(h5_id) type = H5Aget_type(found);
    SCOPED(h5_id) space = H5Aget_space(found);
    const H5T_class_t class = H5Tget_class(type);
    const int64_t count = H5Sget_simple_extent_npoints(space);
    const int64_t length = H5Sget_simple_extent_type(space) == H5S_SCALAR ? SCALAR : count;
    int8_t flag = 0;
    if (class == H5T_STRING && count == 1) {
        read_text(found, type, name, search->to);
    } else if (class == H5T_ENUM && count == 1 && H5Tget_size(type) == 1 &&
               H5Aread(found, type, &flag) >= 0) {
        set_boolean(search->to, name, flag);
    } else if ((class == H5T_INTEGER || class == H5T_FLOAT) && count > 0) {
        SCOPED_MEMORY void *numbers = allocate(count, sizeof(double));
        if (numbers &&
            H5Aread(found, class == H5T_FLOAT ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64, numbers) >= 0)
            set_attribute(search->to, name, class == H5T_FLOAT ? ATTRIBUTE_REAL : ATTRIBUTE_INTEGER,
                          length, numbers);
    }
    return 0;
}

static void read_attributes_but(hid_t object, const char *const *left_out, attributes *to)
{
    H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, NULL, read_attribute,
                &(attribute_search){to, left_out});
}

void h5_attributes(hid_t object, attributes *to)
{
    read_attributes_but(object, (const char *const[]){NULL}, to);
}

/* How a dataset is stored is no part of what it means, and other variables do not come along. */
#define STORAGE_ATTRIBUTES                                                                \
    "CLASS", "NAME", "REFERENCE_LIST", "DIMENSION_L", "_Netcdf4", "_nc", "_FillValue",    \
        "missing_value", "_Unsigned", "MATLAB_", "coordinates", "bounds", "grid_mapping", \
        "cell_measures", "ancillary_variables"

typedef struct {
    axis_label *label;
    int64_t size;
    phrase name;
} scale_search;

/* Takes the first scale that has a number for each node. An unlimited one may have more. */
static herr_t read_scale(hid_t dataset, unsigned axis, hid_t scale, void *data)
{
    (void)dataset, (void)axis;
    scale_search *search = data;
    const phrase given = h5_text(scale, "NAME");
    const bool is_empty = starts_with(given.text, NETCDF_BARE_DIMENSION);
    phrase path = {0};
    H5Iget_name(scale, path.text, sizeof path.text);
    const char *slash = strrchr(path.text, '/');
    search->name = *given.text && !is_empty ? given : phrase_of("%s", slash ? slash + 1 : "");

    SCOPED(h5_id) type = H5Dget_type(scale);
    SCOPED(h5_id) space = H5Dget_space(scale);
    const H5T_class_t class = H5Tget_class(type);
    if (is_empty || (class != H5T_FLOAT && class != H5T_INTEGER) ||
        H5Sget_simple_extent_ndims(space) != 1 ||
        H5Sget_simple_extent_npoints(space) < search->size)
        return 0;
    axis_label *label = search->label;
    label->type = h5_element_type(type);
    label->coordinates = allocate(search->size, element_size(label->type));
    h5_transfer_range(H5_READING, scale, (range){0, search->size}, h5_memory_type(label->type),
                      label->coordinates);
    read_attributes_but(scale, (const char *const[]){STORAGE_ATTRIBUTES, NULL}, &label->about);
    return 1;
}

void load_h5_labels(hid_t dataset, bool is_packed, dense *array)
{
    /* A packed variable's valid range is in its packed units. */
    const char *const left_out[] = {STORAGE_ATTRIBUTES, is_packed ? "scale_factor" : NULL,
                                    "add_offset", "valid_", NULL};
    read_attributes_but(dataset, left_out, &array->labels.about);
    SCOPED(h5_id) space = H5Dget_space(dataset);
    for (int axis = 0;
         axis < H5Sget_simple_extent_ndims(space) && H5Aexists(dataset, "MATLAB_class") <= 0;
         axis++) {
        scale_search search = {&array->labels.axes[axis], array->shape.sizes[axis]};
        if (H5DSget_num_scales(dataset, axis) > 0)
            H5DSiterate_scales(dataset, axis, NULL, read_scale, &search);
        if (!*search.name.text)
            H5DSget_label(dataset, axis, search.name.text, sizeof search.name.text);
        if (*search.name.text)
            search.label->name =
                duplicate(search.name.text, (int64_t)strlen(search.name.text) + 1, 1);
    }
}
