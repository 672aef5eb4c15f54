#include "io/h5_record.h"

#include "io/h5_dense.h"
#include "io/h5_labels.h"

#include <string.h>

typedef struct {
    record_file interface;
    hid_t group;
} record_group;

static void read_member(record_file *self, const named_array *member, range part, void *to)
{
    SCOPED(h5_id) dataset = H5Dopen2(((record_group *)self)->group, member->name, H5P_DEFAULT);
    const element_type type = member->array.type;
    box boxes[MOST_RANGE_BOXES];
    const int count = boxes_of_range(member->array.shape, part, boxes);
    char *next = to;
    for (int i = 0; i < count; next += box_count(boxes[i++]) * element_size(type))
        h5_transfer(H5_READING, dataset, boxes[i], h5_memory_type(type), next);
}

static void close_group(record_file *self)
{
    h5_id_free(&((record_group *)self)->group);
    release(self);
}

static herr_t add_member(hid_t group, const char *name, const H5L_info_t *link, void *to)
{
    (void)link;
    SCOPED(h5_id) object = H5Oopen(group, name, H5P_DEFAULT);
    if (object < 0) return -1;
    if (H5Iget_type(object) != H5I_DATASET) return 0;
    SCOPED(h5_id) type = H5Dget_type(object);
    SCOPED(h5_id) space = H5Dget_space(object);
    shape sizes = {H5Sget_simple_extent_ndims(space)};
    if (sizes.axes < 1 || sizes.axes > MOST_AXES) return 0;
    H5Sget_simple_extent_dims(space, (hsize_t *)sizes.sizes, NULL);
    for (int axis = 0; axis < sizes.axes; axis++)
        if (sizes.sizes[axis] < 0) return -1;
    if (!shape_is_countable(sizes)) return -1;
    record_add(to, name, H5Tget_size(type) == 1 ? UINT8 : h5_element_type(type), sizes);
    return 0;
}

void open_h5_record(hid_t group, record *made)
{
    h5_attributes(group, &made->scalars);
    h5_checked(H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, add_member, made), BAD_INPUT,
               "list its members, which may be damaged");
    record_group *file = allocate(1, sizeof *file);
    if (!file) return;
    H5Iinc_ref(group);
    *file = (record_group){{read_member, close_group}, group};
    made->file = &file->interface;
}

/* The first release stored only hierarchies, and gave them no mark. */
static bool is_hierarchy(hid_t group)
{
    return strcmp(h5_text(group, RECORD_TYPE).text, "hierarchy") == 0;
}

bool is_h5_record(hid_t group)
{
    return H5Iget_type(group) == H5I_GROUP && h5_has(group, RECORD_TYPE) &&
           (is_hierarchy(group) || strcmp(h5_text(group, RECORD_MARK).text, RECORD_MARK_TEXT) == 0);
}

/* Invalid if the record stands for no field. */
static h5_id open_template(hid_t group)
{
    if (!is_hierarchy(group) && H5Lexists(group, RECORD_FIELD, H5P_DEFAULT) <= 0)
        return H5I_INVALID_HID;
    return h5_checked(H5Dopen2(group, RECORD_TEMPLATE, H5P_DEFAULT), BAD_INPUT,
                      phrase_of("open the damaged %s", h5_text(group, RECORD_TYPE).text).text);
}

/* What the template reads as is no fill value of the field. */
static void describe_field(const input_file *file, hid_t group, dense *described)
{
    SCOPED(h5_id) field = open_template(group);
    SCOPED(file_array) array = {0};
    if (field < 0 || !open_h5_array(file, field, false, &array)) return;
    if (file->purpose == TO_LOAD) load_h5_labels(file, &array);
    *described = array.described;
    array.described.labels = (labels){0};
    described->has_fill &= h5_has(field, "_FillValue");
}

void describe_h5_record(const input_file *file, hid_t group, value *result)
{
    *result = value_of_kind(RECORD, h5_text(group, RECORD_TYPE).text);
    result->record.is_described = true;
    describe_field(file, group, &result->dense);
    if (file->purpose == TO_LOAD)
        open_h5_record(group, &result->record);
    else
        h5_attributes(group, &result->record.scalars);
}
