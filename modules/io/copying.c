#include "io/copying.h"

#include "io/h5_writing.h"
#include "io/stored.h"

#include <hdf5_hl.h>

static herr_t add_bytes(hid_t group, const char *name, const H5L_info_t *link, void *total)
{
    enum { HEADERS = 8 << 10 };
    (void)link;
    SCOPED(h5_id) object = H5Oopen(group, name, H5P_DEFAULT);
    *(int64_t *)total +=
        HEADERS + (H5Iget_type(object) == H5I_DATASET ? (int64_t)H5Dget_storage_size(object) : 0);
    return 0;
}

int64_t bytes_to_copy(const group_copy *copies, int64_t count)
{
    int64_t total = 0;
    for (const group_copy *one = copies; one < copies + count; one++) {
        SCOPED(stored_file) from = stored_open(one->file);
        H5Lvisit_by_name(from, one->group, H5_INDEX_NAME, H5_ITER_INC, add_bytes, &total,
                         H5P_DEFAULT);
    }
    return total;
}

/* A reference would point into the old file, so scales are attached again afterwards. */
static herr_t carry_attributes(hid_t group, const char *name, const H5L_info_t *link,
                               void *new_group)
{
    static const char *const references[] = {"DIMENSION_LIST", "REFERENCE_LIST", NULL};
    (void)link;
    SCOPED(h5_id) original = H5Oopen(group, name, H5P_DEFAULT);
    SCOPED(h5_id) copy = h5_written(H5Oopen(*(hid_t *)new_group, name, H5P_DEFAULT));
    SCOPED(attributes) all = {0};
    h5_exact_attributes(original, references, &all);
    if (!failed()) h5_write_attributes(copy, &all);
    return failed();
}

static h5_id open_copy(hid_t original, hid_t file)
{
    phrase path = {0};
    H5Iget_name(original, path.text, sizeof path.text);
    return H5Dopen2(file, path.text, H5P_DEFAULT);
}

static herr_t attach_again(hid_t dataset, unsigned axis, hid_t scale, void *file)
{
    SCOPED(h5_id) new_dataset = open_copy(dataset, *(hid_t *)file);
    SCOPED(h5_id) new_scale = open_copy(scale, *(hid_t *)file);
    h5_written(H5DSattach_scale(new_dataset, new_scale, axis));
    return 0;
}

static herr_t attach_scales(hid_t group, const char *name, const H5L_info_t *link, void *file)
{
    (void)link;
    if (H5Aexists_by_name(group, name, "DIMENSION_LIST", H5P_DEFAULT) <= 0) return 0;
    SCOPED(h5_id) dataset = H5Dopen2(group, name, H5P_DEFAULT);
    SCOPED(h5_id) space = H5Dget_space(dataset);
    for (int axis = 0; axis < H5Sget_simple_extent_ndims(space); axis++)
        H5DSiterate_scales(dataset, axis, NULL, attach_again, file);
    return 0;
}

/* HDF5 1.10 crashes if H5Ocopy meets an attribute of variable length among more than eight. */
static void copy_group(hid_t from, const char *path, hid_t file)
{
    SCOPED(h5_id) options = H5Pcreate(H5P_OBJECT_COPY);
    H5Pset_copy_object(options, H5O_COPY_WITHOUT_ATTR_FLAG);
    if (h5_written(H5Ocopy(from, path, file, path, options, H5P_DEFAULT)) < 0) return;
    SCOPED(h5_id) original = H5Gopen2(from, path, H5P_DEFAULT);
    SCOPED(h5_id) copy = H5Gopen2(file, path, H5P_DEFAULT);
    carry_attributes(original, ".", NULL, &copy);
    h5_written(H5Lvisit(original, H5_INDEX_NAME, H5_ITER_INC, carry_attributes, &copy));
    h5_written(H5Lvisit(original, H5_INDEX_NAME, H5_ITER_INC, attach_scales, &file));
}

static void add_passes(hid_t from, const char *path, hid_t file)
{
    SCOPED(list) passes = stored_passes(from, path);
    SCOPED(attributes) facts = stored_attributes(file, path);
    const int64_t *count = find_list(&facts, "passes", ATTRIBUTE_INTEGER, 1), *all = passes.items;
    for (int64_t i = 0; i < passes.count && (!count || all[i] < *count) && !failed(); i++) {
        const phrase pass = phrase_of("%s/%ld", path, all[i]);
        SCOPED(h5_id) group = h5_require_group(file, pass.text);
        SCOPED(list) steps = stored_members(from, pass.text);
        for (int64_t k = 0; k < steps.count; k++) {
            const phrase member = phrase_of("%s/%s", pass.text, ((phrase *)steps.items)[k].text);
            (stored_has(file, member.text) ? add_passes : copy_group)(from, member.text, file);
        }
    }
}

void copy_groups(const char *path, const group_copy *copies, int64_t count)
{
    const hid_t file = h5_reopen(path);
    for (const group_copy *one = copies; one < copies + count && !failed(); one++) {
        SCOPED(stored_file) from = stored_open(one->file);
        (one->only_passes ? add_passes : copy_group)(from, one->group, file);
    }
    if (!failed()) h5_written(H5Fclose(file));
}
