#include "io/finishing.h"

#include "io/h5_writing.h"

#include <hdf5_hl.h>
#include <string.h>

static bool has_axis_labels(const dense *array)
{
    for (int axis = 0; axis < array->shape.axes; axis++)
        if (array->labels.axes[axis].name || array->labels.axes[axis].coordinates) return true;
    return false;
}

static bool needs_finishing(const value *saved)
{
    if (saved->kind == SPARSE) return saved->sparse.is_pattern;
    if (saved->kind == RECORD) return saved->dense.shape.axes > 0;
    return has_axis_labels(&saved->dense) || saved->dense.labels.about.first;
}

int64_t finish_later(list *unfinished, const char *path, const value *saved)
{
    enum { HEADERS = 4096 };
    const dense *array = &saved->dense;
    if (!needs_finishing(saved)) return 0;
    unfinished_value *added = comm_rank() == 0 ? list_extend(unfinished, 1, sizeof *added) : NULL;
    if (added) {
        *added = (unfinished_value){phrase_of("%s", path), saved->kind, dense_like(array)};
        added->description.labels = labels_of_nodes(&array->labels, all_nodes(array->shape));
    }
    int64_t bytes = HEADERS + coordinate_bytes(&array->labels, array->shape) +
                    attribute_bytes(&array->labels.about);
    for (int axis = 0; axis < array->shape.axes; axis++)
        bytes += HEADERS + attribute_bytes(&array->labels.axes[axis].about);
    return bytes;
}

/* Ones, as the fill value of a dataset that is never written. */
static void add_pattern_data(hid_t group)
{
    SCOPED(h5_id) indices = H5Dopen2(group, "indices", H5P_DEFAULT);
    SCOPED(h5_id) space = H5Dget_space(indices);
    const shape entries = {1, {H5Sget_simple_extent_npoints(space)}};
    const h5_id data = h5_create_constant(group, "data", H5T_NATIVE_DOUBLE, entries, &(double){1});
    h5_id_free(&data);
}

/* A scale lies beside its array, under the axis's name as far as HDF5 allows. */
static phrase free_link(hid_t group, const char *name)
{
    phrase link = phrase_of("%.200s", name);
    for (char *at = link.text; *at; at++)
        if (*at == '/' || (*at == '.' && at == link.text)) *at = '_';
    while (H5Lexists(group, link.text, H5P_DEFAULT) > 0) phrase_add(&link, "_");
    return link;
}

/* netCDF wants a scale on every axis or on none, and marks one that has no coordinates. */
static void add_scale(hid_t group, hid_t dataset, const dense *array, int axis, bool is_shared)
{
    const axis_label *label = &array->labels.axes[axis];
    const int64_t size = array->shape.sizes[axis];
    const phrase name = label->name ? phrase_of("%s", label->name) : phrase_of("axis_%d", axis);
    if (is_shared && H5Lexists(group, name.text, H5P_DEFAULT) > 0) {
        SCOPED(h5_id) earlier = H5Dopen2(group, name.text, H5P_DEFAULT);
        h5_written(H5DSattach_scale(dataset, earlier, axis));
        return;
    }
    const hid_t type = h5_memory_type(label->type);
    SCOPED(h5_id) scale =
        h5_create_dataset(group, free_link(group, name.text).text, type, shape_of(1, &size));
    if (label->coordinates)
        h5_transfer_range(H5_WRITING, scale, (range){0, size}, type, label->coordinates);
    h5_write_attributes(scale, &label->about);
    h5_written(H5DSset_scale(scale, label->coordinates
                                        ? name.text
                                        : phrase_of("%s%10ld", NETCDF_BARE_DIMENSION, size).text));
    h5_written(H5DSattach_scale(dataset, scale, axis));
}

static void add_labels(hid_t file, const char *path, hid_t dataset, const dense *array)
{
    h5_write_attributes(dataset, &array->labels.about);
    /* Arrays at the top of a file, as in netCDF, share the scales of one name. */
    const int folder = (int)(strrchr(path, '/') - path);
    SCOPED(h5_id) group = H5Gopen2(file, phrase_of("%.*s/", folder, path).text, H5P_DEFAULT);
    for (int axis = 0; axis < array->shape.axes && has_axis_labels(array); axis++)
        add_scale(group, dataset, array, axis, folder == 0);
}

static void finish_value(hid_t file, const unfinished_value *one)
{
    if (one->kind == NO_VALUE) return;
    SCOPED(h5_id) object = H5Oopen(file, one->path.text, H5P_DEFAULT);
    if (one->kind == SPARSE) {
        add_pattern_data(object);
    } else if (one->kind == DENSE) {
        add_labels(file, one->path.text, object, &one->description);
    } else {
        const phrase path = phrase_of("%s/%s", one->path.text, RECORD_TEMPLATE);
        SCOPED(h5_id) field = h5_create_template(file, path.text, &one->description);
        add_labels(file, path.text, field, &one->description);
        const phrase note = phrase_of(
            "This only describes a stored field, and holds none of its values. To get those, give "
            "kerndeck's `read` the group two levels up, and then `retrieve` from it.");
        if (!failed())
            h5_write_attribute(
                field, (attribute){TEMPLATE_NOTE, ATTRIBUTE_TEXT, SCALAR, (char *)note.text});
    }
}

void finish_values(const char *path, const list *unfinished)
{
    if (!unfinished->count) return;
    const hid_t file = h5_reopen(path);
    for (int64_t i = 0; i < unfinished->count && !failed(); i++)
        finish_value(file, (unfinished_value *)unfinished->items + i);
    if (!failed()) h5_written(H5Fclose(file));
}

void unfinished_values_free(list *unfinished)
{
    for (int64_t i = 0; i < unfinished->count; i++)
        dense_free(&((unfinished_value *)unfinished->items)[i].description);
    list_free(unfinished);
}
