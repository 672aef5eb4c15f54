#include "io/h5_dense.h"

#include "io/h5_storage.h"

#include <string.h>

bool check_matlab_class(hid_t object)
{
    const phrase class = h5_text(object, "MATLAB_class");
    if (strcmp(class.text, "char") == 0) return fail(BAD_INPUT, "it holds text");
    const bool is_numeric =
        !*class.text ||
        (!h5_has(object, "MATLAB_object_decode") &&
         strstr(" double single logical int8 int16 int32 int64 uint8 uint16 uint32 uint64 ",
                phrase_of(" %s ", class.text).text));
    if (!is_numeric)
        return fail(BAD_INPUT, "it is a MATLAB %s; save its numbers as an array", class.text);
    return !h5_has(object, "MATLAB_empty") || fail(BAD_INPUT, "it is empty");
}

/* The nearest that this machine has. An enumeration, such as h5py's booleans, gives its numbers. */
static bool find_format(hid_t dataset, number_format *format)
{
    SCOPED(h5_id) type = H5Dget_type(dataset);
    const H5T_class_t class = H5Tget_class(type);
    if (class != H5T_FLOAT && class != H5T_INTEGER && class != H5T_ENUM)
        return fail(BAD_INPUT, "it holds %s, not real numbers or integers",
                    class == H5T_COMPOUND ? "complex or compound values" : "text or other objects");
    *format = (number_format){class == H5T_FLOAT                  ? REAL_NUMBER
                              : H5Tget_sign(type) == H5T_SGN_NONE ? UNSIGNED_NUMBER
                                                                  : SIGNED_NUMBER,
                              class == H5T_FLOAT ? 4 : 1};
    while (format->bytes < 8 && (size_t)format->bytes < H5Tget_size(type)) format->bytes *= 2;
    return true;
}

attributes h5_convention_attributes(hid_t dataset)
{
    attributes found = {0};
    for (const char *const *name = convention_names; *name; name++) {
        if (!h5_has(dataset, *name)) continue;
        double numbers[MOST_MARKS];
        int count = MOST_MARKS;
        while (count && !h5_numbers(dataset, *name, count, H5T_NATIVE_DOUBLE, numbers)) count--;
        if (count)
            set_attribute(&found, *name, ATTRIBUTE_REAL, count, numbers);
        else
            set_text(&found, *name, h5_text(dataset, *name).text);
    }
    return found;
}

static bool is_in_netcdf(hid_t dataset)
{
    return h5_has(dataset, "_Netcdf4Coordinates") || h5_has(dataset, "_Netcdf4Dimid") ||
           H5Aexists_by_name(dataset, "/", "_NCProperties", H5P_DEFAULT) > 0 ||
           H5Aexists_by_name(dataset, "/", "_nc3_strict", H5P_DEFAULT) > 0;
}

/* Older netCDF files show only by the dataset's own fill. A byte has a default only in fill mode.
 */
static void read_conventions(const input_file *file, hid_t dataset, file_array *array)
{
    SCOPED(h5_id) creation = H5Dget_create_plist(dataset);
    double own_fill = 0;
    H5Pget_fill_value(creation, H5T_NATIVE_DOUBLE, &own_fill);
    const double usual = default_fill(array->format);
    const bool is_filled = own_fill == usual, is_wide = array->format.bytes > 1,
               has_default = is_in_netcdf(dataset) ? is_filled || is_wide : is_filled && is_wide;
    SCOPED(attributes) all = h5_convention_attributes(dataset);
    array->meaning = conventions_of(file, &all, &array->format, has_default);
    const double *declared = find_attribute(&all, "_FillValue", ATTRIBUTE_REAL);
    array->hole = declared ? *declared : has_default ? usual : own_fill;
}

static void fill_holes(const file_array *of, int64_t count, char *numbers)
{
    double hole = of->hole;
    H5Tconvert(H5T_NATIVE_DOUBLE, of->memory_type, 1, &hole, NULL, H5P_DEFAULT);
    for (int64_t i = 0; i < count; i++)
        memcpy(numbers + i * of->format.bytes, &hole, of->format.bytes);
}

static void read_dataset(file_array *self, box part, void *numbers)
{
    const int axes = (int)self->described.shape.axes;
    int stored[MOST_AXES];
    for (int axis = 0; axis < axes; axis++)
        stored[axis] = self->is_column_major
                           ? self->stored_axes - 1 - self->stored_axis[axes - 1 - axis]
                           : self->stored_axis[axis];
    if (self->has_holes) fill_holes(self, box_count(part), numbers);
    h5_transfer_along(H5_READING, self->dataset, stored, axes, part, self->memory_type, numbers);
}

static void close_dataset(file_array *self) { h5_id_free(&self->dataset); }

bool open_h5_array(const input_file *file, hid_t dataset, bool is_column_major, file_array *array)
{
    if (!check_matlab_class(dataset) || !find_format(dataset, &array->format)) return false;
    SCOPED(h5_id) space = H5Dget_space(dataset);
    hsize_t stored[H5S_MAX_RANK];
    int64_t sizes[H5S_MAX_RANK] = {0};
    const int axes = H5Sget_simple_extent_dims(space, stored, NULL);
    for (int axis = 0; axis < axes; axis++)
        sizes[is_column_major ? axes - 1 - axis : axis] =
            stored[axis] > INT64_MAX ? INT64_MAX : (int64_t)stored[axis];
    if (!set_file_shape(array, file,
                        axes > 0 ? axes : H5Sget_simple_extent_type(space) != H5S_SCALAR, sizes))
        return false;
    H5Iinc_ref(dataset);
    array->dataset = dataset;
    array->read = read_dataset;
    array->close = close_dataset;
    /* A chunk is unpacked again for each piece that touches it. */
    array->piece_bytes = INT64_MAX;
    array->is_column_major = is_column_major && axes > 1;
    array->memory_type = h5_type_of(array->format);
    array->has_holes = check_h5_storage(dataset);
    read_conventions(file, dataset, array);
    describe_by_conventions(&array->meaning, array->format, &array->described);
    return !failed();
}
