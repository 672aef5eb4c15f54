#include "io/h5_writing.h"

#include <string.h>

int64_t h5_written(int64_t result) { return h5_checked(result, STEP_FAILED, "write"); }

h5_id h5_creation_list(hid_t class)
{
    const hid_t list = H5Pcreate(class);
    H5Pset_obj_track_times(list, false);
    if (class == H5P_DATASET_CREATE)
        H5Pset_fill_time(list, H5D_FILL_TIME_NEVER);
    else
        H5Pset_link_creation_order(list, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    return list;
}

/* Strings have a fixed length, since parallel HDF5 writes no others. Booleans are h5py's. */
static h5_id attribute_type_of(const attribute *one)
{
    if (one->type == ATTRIBUTE_INTEGER) return H5Tcopy(H5T_NATIVE_INT64);
    if (one->type == ATTRIBUTE_REAL) return H5Tcopy(H5T_NATIVE_DOUBLE);
    if (one->type == ATTRIBUTE_BOOLEAN) {
        const hid_t type = H5Tenum_create(H5T_NATIVE_INT8);
        H5Tenum_insert(type, "FALSE", &(int8_t){0});
        H5Tenum_insert(type, "TRUE", &(int8_t){1});
        return type;
    }
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, strlen(one->data) + 1);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

static void write_typed(hid_t object, const char *name, hid_t type, int64_t length,
                        const void *data)
{
    SCOPED(h5_id) space = H5Screate_simple(length != SCALAR, &(hsize_t){length}, NULL);
    SCOPED(h5_id) made =
        h5_written(H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
    h5_written(H5Awrite(made, type, data));
}

void h5_write_attribute(hid_t object, attribute one)
{
    SCOPED(h5_id) type = attribute_type_of(&one);
    write_typed(object, one.name, type, one.length, one.data);
}

hid_t h5_reopen(const char *path)
{
    SCOPED(h5_id) access = h5_access();
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
    return h5_written(H5Fopen(path, H5F_ACC_RDWR, access));
}

h5_id h5_create_group(hid_t parent, const char *path)
{
    SCOPED(h5_id) creation = h5_creation_list(H5P_GROUP_CREATE);
    return h5_written(H5Gcreate2(parent, path, H5P_DEFAULT, creation, H5P_DEFAULT));
}

h5_id h5_create_dataset(hid_t parent, const char *path, hid_t type, shape of)
{
    hsize_t sizes[MOST_AXES];
    for (int axis = 0; axis < of.axes; axis++) sizes[axis] = of.sizes[axis];
    SCOPED(h5_id) space = H5Screate_simple((int)of.axes, sizes, NULL);
    SCOPED(h5_id) creation = h5_creation_list(H5P_DATASET_CREATE);
    return h5_written(H5Dcreate2(parent, path, type, space, H5P_DEFAULT, creation, H5P_DEFAULT));
}

h5_id h5_create_array(hid_t parent, const char *path, const dense *array)
{
    const hid_t type = h5_memory_type(array->type),
                dataset = h5_create_dataset(parent, path, type, array->shape);
    if (array->has_fill) {
        union {
            float float32;
            double float64;
            int64_t int64;
        } fill;
        set_element(&fill, array->type, 0, array->fill);
        write_typed(dataset, "_FillValue", type, SCALAR, &fill);
    }
    return dataset;
}

void h5_write_attributes(hid_t object, const attributes *all)
{
    for (const attribute *one = all->first; one; one = one->next) h5_write_attribute(object, *one);
}
