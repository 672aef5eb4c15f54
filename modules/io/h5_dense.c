#include "io/h5_dense.h"

#include "io/h5_labels.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum { MOST_MARKS = 16 };

typedef struct {
    bool is_packed;
    double scale, offset;
    int mark_count;
    double marks[MOST_MARKS]; /* _FillValue, then each missing_value, as stored */
} packing;

/* How many numbers an attribute has. One that is there but unreadable would change the data. */
static int numbers_in(hid_t dataset, const char *name, int most, double *numbers)
{
    if (!h5_has(dataset, name)) return 0;
    for (int count = 1; count <= most; count++)
        if (h5_numbers(dataset, name, count, H5T_NATIVE_DOUBLE, numbers)) return count;
    return fail(BAD_INPUT, "its attribute %s cannot be read as %s", name,
                most > 1 ? "a few numbers" : "a number");
}

/* With no _FillValue, netCDF-4 still marks what was never written, by the dataset's own fill. */
static int netcdf_default_fill(hid_t dataset, double *mark)
{
    static const double defaults[] = {0x1.ep122, -32767, -2147483647, 65535, 4294967295, -0x1p63};
    SCOPED(h5_id) creation = H5Dget_create_plist(dataset);
    if (H5Pget_fill_value(creation, H5T_NATIVE_DOUBLE, mark) < 0) return 0;
    for (int i = 0; i < COUNT_OF(defaults); i++)
        if (*mark == defaults[i]) return 1;
    return 0;
}

static packing packing_of(hid_t dataset)
{
    packing found = {.scale = 1};
    found.is_packed = numbers_in(dataset, "scale_factor", 1, &found.scale);
    found.is_packed |= numbers_in(dataset, "add_offset", 1, &found.offset);
    double marks[MOST_MARKS];
    int count = numbers_in(dataset, "_FillValue", 1, marks);
    const bool has_fill = count;
    count += numbers_in(dataset, "missing_value", MOST_MARKS - 1, marks + count);
    if (!has_fill) count += netcdf_default_fill(dataset, marks + count);

    /* A float32 variable may name its fill in float64. A mark that no element can equal is dropped.
     */
    SCOPED(h5_id) stored = H5Dget_type(dataset);
    const bool is_integer = H5Tget_class(stored) == H5T_INTEGER;
    for (int i = 0; i < count; i++) {
        const double mark =
            !is_integer && H5Tget_size(stored) <= sizeof(float) ? (float)marks[i] : marks[i];
        if (is_integer ? mark == floor(mark) && fabs(mark) <= 0x1p63 : !isnan(mark))
            found.marks[found.mark_count++] = mark;
    }
    return found;
}

static bool is_matlab(hid_t dataset) { return h5_has(dataset, "MATLAB_class"); }

static box reversed(box of, int64_t axes)
{
    box turned = of;
    for (int axis = 0; axis < axes; axis++) {
        turned.start[axis] = of.start[axes - 1 - axis];
        turned.sizes[axis] = of.sizes[axes - 1 - axis];
    }
    return turned;
}

static void check_filters(hid_t dataset)
{
    SCOPED(h5_id) creation = H5Dget_create_plist(dataset);
    for (int i = 0; i < H5Pget_nfilters(creation); i++) {
        char name[64] = "";
        const H5Z_filter_t filter =
            H5Pget_filter2(creation, i, NULL, NULL, NULL, sizeof name, name, NULL);
        if (H5Zfilter_avail(filter) <= 0)
            fail(BAD_INPUT, "its filter '%s' (%d) is missing; put its plug-in on HDF5_PLUGIN_PATH",
                 name, filter);
    }
}

void describe_h5_dense(hid_t dataset, dense *array)
{
    SCOPED(h5_id) stored = H5Dget_type(dataset);
    SCOPED(h5_id) space = H5Dget_space(dataset);
    const H5T_class_t class = H5Tget_class(stored);
    const int axes = H5Sget_simple_extent_ndims(space);
    if (class != H5T_FLOAT && class != H5T_INTEGER) {
        fail(BAD_INPUT, "it holds %s, not real numbers or integers",
             class == H5T_COMPOUND ? "complex or compound values"
             : class == H5T_ENUM   ? "booleans or an enumeration"
                                   : "text or other objects");
        return;
    }
    if (strcasecmp(h5_text(dataset, "_Unsigned").text, "true") == 0 &&
        H5Tget_sign(stored) == H5T_SGN_2)
        fail(BAD_INPUT,
             "it is marked _Unsigned but stored as signed; store it in an unsigned type");
    if (strcmp(h5_text(dataset, "MATLAB_class").text, "char") == 0)
        fail(BAD_INPUT, "it holds text");
    check_filters(dataset);
    if (axes < 0 || axes > MOST_AXES) {
        fail(BAD_INPUT, "it has %d axes, and the limit is %d", axes, MOST_AXES);
        return;
    }
    hsize_t sizes[MOST_AXES] = {H5Sget_simple_extent_type(space) == H5S_SCALAR};
    H5Sget_simple_extent_dims(space, sizes, NULL);
    array->shape.axes = greatest(axes, 1);
    for (int axis = 0; axis < array->shape.axes; axis++) {
        const hsize_t size = sizes[is_matlab(dataset) ? array->shape.axes - 1 - axis : axis];
        array->shape.sizes[axis] = size > INT64_MAX ? INT64_MAX : (int64_t)size;
        if (!size || h5_has(dataset, "MATLAB_empty")) fail(BAD_INPUT, "it is empty");
    }
    if (!shape_is_countable(array->shape))
        fail(BAD_INPUT, "no memory could hold its %s elements", shape_text(array->shape).text);

    const packing packed = packing_of(dataset);
    array->type = h5_element_type(stored);
    if (packed.is_packed) array->type = FLOAT64;
    array->has_fill = packed.mark_count > 0;
    /* The greatest int64 rounds up to a double that is no int64. */
    array->fill =
        array->type == INT64 ? fmin(packed.marks[0], nextafter(0x1p63, 0)) : packed.marks[0];
    /* Unpacked like any other value, the fill stays apart from all of them. */
    if (packed.is_packed) array->fill = fma(array->fill, packed.scale, packed.offset);
}

/* An integer that int64 cannot hold would otherwise be clipped without a word. */
static void check_integer_range(hid_t dataset, const dense *array, const int64_t *elements)
{
    SCOPED(h5_id) stored = H5Dget_type(dataset);
    if (array->type != INT64 || H5Tget_size(stored) < 8 || H5Tget_sign(stored) != H5T_SGN_NONE)
        return;
    for (int64_t i = 0; i < array->data.count; i++)
        if (elements[i] == INT64_MAX) fail(BAD_INPUT, "it holds integers too large for int64");
}

static void read_matlab_box(hid_t dataset, const dense *array, box part, char *elements)
{
    const size_t size = element_size(array->type);
    const int64_t count = box_count(part);
    SCOPED_MEMORY char *stored = allocate(count, size);
    h5_transfer(H5_READING, dataset, reversed(part, array->shape.axes), h5_memory_type(array->type),
                stored);
    for (int64_t i = 0; i < count && !failed(); i++) {
        int64_t from = 0, rest = i;
        for (int axis = MOST_AXES - 1; axis >= 0; rest /= part.sizes[axis--])
            from = from * part.sizes[axis] + rest % part.sizes[axis];
        memcpy(elements + i * size, stored + from * size, size);
    }
}

void load_h5_dense(hid_t dataset, dense *array)
{
    dense_lay_flat(array);
    char *const elements = on_host(&array->data, WRITE), *at = elements;
    box boxes[MOST_RANGE_BOXES];
    const int count = boxes_of_range(array->shape, own_share(shape_count(array->shape)), boxes);
    for (int i = 0; i < count && !failed(); at += box_count(boxes[i++]) * array->data.size) {
        if (is_matlab(dataset))
            read_matlab_box(dataset, array, boxes[i], at);
        else
            h5_transfer(H5_READING, dataset, boxes[i], h5_memory_type(array->type), at);
    }
    if (failed()) return;
    check_integer_range(dataset, array, (const int64_t *)elements);

    const packing packed = packing_of(dataset);
    load_h5_labels(dataset, packed.is_packed, array);
    double *reals = (double *)elements;
    for (int64_t i = 0; packed.is_packed && i < array->data.count; i++)
        reals[i] = fma(reals[i], packed.scale, packed.offset);
    /* Every mark of a missing element becomes the one fill. A fill from the deck is a mark too. */
    dense as_stored = {0};
    describe_h5_dense(dataset, &as_stored);
    if (packed.is_packed && fill_or_nan(&as_stored) != array->fill)
        dense_mark_as_fill(array, fma(array->fill, packed.scale, packed.offset));
    for (int i = 0; i < packed.mark_count; i++)
        dense_mark_as_fill(array, fma(packed.marks[i], packed.scale, packed.offset));
}
