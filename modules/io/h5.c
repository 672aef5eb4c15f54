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

typedef struct {
    hid_t dataset, type, in_file, in_memory;
    int axes;
    const hsize_t *corner;
    hsize_t chunk[H5S_MAX_RANK], start[H5S_MAX_RANK], counts[H5S_MAX_RANK];
    void *memory;
} slab_reading;

static hsize_t chunks_along(const slab_reading *of, int axis)
{
    return (of->start[axis] % of->chunk[axis] + of->counts[axis] - 1) / of->chunk[axis] + 1;
}

/* Halves the slab between chunks, along the first axis that has several, until it meets few. */
static void read_by_halves(slab_reading *of)
{
    double chunks = 1;
    int first = 0;
    for (int axis = of->axes - 1; axis >= 0; axis--) {
        chunks *= (double)chunks_along(of, axis);
        if (chunks_along(of, axis) > 1) first = axis;
    }
    if (chunks <= MOST_CHUNKS_A_READ) {
        hsize_t place[H5S_MAX_RANK];
        for (int axis = 0; axis < of->axes; axis++)
            place[axis] = of->start[axis] - of->corner[axis];
        H5Sselect_hyperslab(of->in_file, H5S_SELECT_SET, of->start, NULL, of->counts, NULL);
        H5Sselect_hyperslab(of->in_memory, H5S_SELECT_SET, place, NULL, of->counts, NULL);
        h5_checked(
            H5Dread(of->dataset, of->type, of->in_memory, of->in_file, H5P_DEFAULT, of->memory),
            BAD_INPUT, "read the data");
        return;
    }
    const hsize_t start = of->start[first], count = of->counts[first],
                  half = chunks_along(of, first) / 2 * of->chunk[first] - start % of->chunk[first];
    of->counts[first] = half;
    read_by_halves(of);
    of->start[first] += half;
    of->counts[first] = count - half;
    if (!failed()) read_by_halves(of);
    of->start[first] = start;
    of->counts[first] = count;
}

void h5_read_slab(hid_t dataset, hid_t type, const hsize_t *start, const hsize_t *counts,
                  const hsize_t *sides, void *memory)
{
    SCOPED(h5_id) in_file = H5Dget_space(dataset);
    const int axes = H5Sget_simple_extent_ndims(in_file);
    SCOPED(h5_id) in_memory = H5Screate_simple(axes, sides, NULL);
    SCOPED(h5_id) creation = H5Dget_create_plist(dataset);
    slab_reading whole = {dataset, type, in_file, in_memory, axes, start, .memory = memory};
    for (int axis = 0; axis < axes; axis++) {
        whole.start[axis] = start[axis];
        whole.counts[axis] = counts[axis];
        whole.chunk[axis] = start[axis] + counts[axis];
    }
    if (H5Pget_layout(creation) == H5D_CHUNKED) H5Pget_chunk(creation, axes, whole.chunk);
    if (axes > 0)
        read_by_halves(&whole);
    else
        h5_checked(H5Dread(dataset, type, in_memory, in_file, H5P_DEFAULT, memory), BAD_INPUT,
                   "read the data");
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
    if (direction != H5_WRITING)
        return h5_read_slab(dataset, memory_type, start, sizes, sizes, memory);
    SCOPED(h5_id) in_file = H5Dget_space(dataset);
    const int axes = H5Sget_simple_extent_ndims(in_file);
    SCOPED(h5_id) in_memory = H5Screate_simple(axes, sizes, NULL);
    if (axes > 0) H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, sizes, NULL);
    h5_checked(H5Dwrite(dataset, memory_type, in_memory, in_file, H5P_DEFAULT, memory), STEP_FAILED,
               "write the data");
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
