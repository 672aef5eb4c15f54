#include "io/h5.h"

#include <string.h>

void h5_id_free(const h5_id *id)
{
    if (*id > 0) H5Idec_ref(*id);
}

h5_id h5_access(void)
{
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_file_locking(access, false, true);
    return access;
}

static herr_t keep_first(unsigned depth, const H5E_error2_t *error, void *cause)
{
    if (depth > 0) return 0;
    /* The system's own words, where HDF5 quotes them among its details. */
    const char *quote = strstr(error->desc, "error message = '");
    const char *words = quote ? strchr(quote, '\'') + 1 : error->desc;
    phrase_add(cause, "%.*s", (int)strcspn(words, quote ? "'" : "\n"), words);
    return 0;
}

int64_t h5_checked(int64_t result, exit_code code, const char *doing)
{
    if (result >= 0) return result;
    phrase cause = {0};
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
    fail(code, "cannot %s: %s", doing, cause.text);
    return result;
}

int64_t h5_written(int64_t result) { return h5_checked(result, STEP_FAILED, "write"); }

hid_t h5_memory_type(element_type type)
{
    if (type == UINT8) return H5T_NATIVE_UINT8;
    if (type == INT64) return H5T_NATIVE_INT64;
    return type == FLOAT32 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
}

hid_t h5_type_of(number_format format)
{
    const hid_t types[][4] = {
        [SIGNED_NUMBER] = {H5T_NATIVE_INT8, H5T_NATIVE_INT16, H5T_NATIVE_INT32, H5T_NATIVE_INT64},
        [UNSIGNED_NUMBER] = {H5T_NATIVE_UINT8, H5T_NATIVE_UINT16, H5T_NATIVE_UINT32,
                             H5T_NATIVE_UINT64},
        [REAL_NUMBER] = {H5I_INVALID_HID, H5I_INVALID_HID, H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE}};
    return types[format.kind][bit_length(format.bytes) - 1];
}

element_type h5_element_type(hid_t stored)
{
    return H5Tget_class(stored) == H5T_INTEGER ? INT64
           : H5Tget_size(stored) <= 4          ? FLOAT32
                                               : FLOAT64;
}

static void transfer_piece(h5_direction direction, hid_t dataset, const int *along, int axis_count,
                           box piece, hid_t memory_type, void *memory)
{
    hsize_t start[H5S_MAX_RANK] = {0}, sizes[H5S_MAX_RANK];
    for (int axis = 0; axis < H5S_MAX_RANK; axis++) sizes[axis] = 1;
    for (int axis = 0; axis < axis_count; axis++) {
        start[along[axis]] = piece.start[axis];
        sizes[along[axis]] = piece.sizes[axis];
    }
    SCOPED(h5_id) in_file = H5Dget_space(dataset);
    const int axes = H5Sget_simple_extent_ndims(in_file);
    SCOPED(h5_id) in_memory = H5Screate_simple(axes, sizes, NULL);
    if (axes > 0) H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, sizes, NULL);
    if (direction == H5_WRITING)
        h5_checked(H5Dwrite(dataset, memory_type, in_memory, in_file, H5P_DEFAULT, memory),
                   STEP_FAILED, "write the data");
    else
        h5_checked(H5Dread(dataset, memory_type, in_memory, in_file, H5P_DEFAULT, memory),
                   BAD_INPUT, "read the data");
}

void h5_transfer(h5_direction direction, hid_t dataset, box part, hid_t memory_type, void *memory)
{
    h5_transfer_along(direction, dataset, (int[]){0, 1, 2, 3}, MOST_AXES, part, memory_type,
                      memory);
}

void h5_transfer_along(h5_direction direction, hid_t dataset, const int *axes, int axis_count,
                       box part, hid_t memory_type, void *memory)
{
    const int64_t size = (int64_t)H5Tget_size(memory_type), total = box_count(part);
    const int64_t most = LARGEST_MESSAGE / size;
    char *at = memory;
    for (int64_t done = 0; done < total && !failed(); done += most) {
        box pieces[MOST_RANGE_BOXES];
        const int count = boxes_within(part, (range){done, least(most, total - done)}, pieces);
        for (int i = 0; i < count; i++) {
            transfer_piece(direction, dataset, axes, axis_count, pieces[i], memory_type, at);
            at += box_count(pieces[i]) * size;
        }
    }
}

void h5_transfer_range(h5_direction direction, hid_t dataset, range part, hid_t memory_type,
                       void *memory)
{
    h5_transfer(direction, dataset, (box){{part.first}, {part.count, 1, 1, 1}}, memory_type,
                memory);
}
