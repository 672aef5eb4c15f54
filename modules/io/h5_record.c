#include "io/h5_record.h"

#include "io/h5_dense.h"
#include "io/h5_labels.h"

#include <string.h>

typedef struct {
    record_file interface;
    hid_t group;
} record_group;

static void read_part(record_file *self, const named_array *vector, range part, void *to)
{
    SCOPED(h5_id) dataset = H5Dopen2(((record_group *)self)->group, vector->name, H5P_DEFAULT);
    h5_transfer_range(H5_READING, dataset, part, h5_memory_type(vector->array.type), to);
}

static void close_group(record_file *self)
{
    h5_id_free(&((record_group *)self)->group);
    release(self);
}

static herr_t add_vector(hid_t group, const char *name, const H5L_info_t *link, void *to)
{
    (void)link;
    SCOPED(h5_id) object = H5Oopen(group, name, H5P_DEFAULT);
    if (object < 0) return -1;
    if (H5Iget_type(object) != H5I_DATASET) return 0;
    SCOPED(h5_id) type = H5Dget_type(object);
    SCOPED(h5_id) space = H5Dget_space(object);
    if (H5Sget_simple_extent_ndims(space) == 1)
        record_add(to, name, H5Tget_size(type) == 1 ? UINT8 : h5_element_type(type),
                   H5Sget_simple_extent_npoints(space));
    return 0;
}

void open_h5_record(hid_t group, record *made)
{
    h5_attributes(group, &made->scalars);
    h5_checked(H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, add_vector, made), BAD_INPUT,
               "list its members, which may be damaged");
    record_group *file = allocate(1, sizeof *file);
    if (!file) return;
    H5Iinc_ref(group);
    *file = (record_group){{read_part, close_group}, group};
    made->file = &file->interface;
}

bool is_h5_hierarchy(hid_t group)
{
    return H5Iget_type(group) == H5I_GROUP && strcmp(h5_text(group, "kind").text, "hierarchy") == 0;
}

static h5_id open_template(hid_t group)
{
    return h5_checked(H5Dopen2(group, HIERARCHY_TEMPLATE, H5P_DEFAULT), BAD_INPUT,
                      "open the damaged hierarchy");
}

void describe_h5_hierarchy(hid_t group, value *result)
{
    SCOPED(h5_id) field = open_template(group);
    if (field < 0) return;
    describe_h5_dense(field, &result->dense);
    /* What the template reads as is no fill value of the field. */
    result->dense.has_fill &= h5_has(field, "_FillValue");
    h5_attributes(group, &result->record.scalars);
}

void load_h5_hierarchy(hid_t group, value *result)
{
    SCOPED(h5_id) field = open_template(group);
    load_h5_labels(field, false, &result->dense);
    open_h5_record(group, &result->record);
}
