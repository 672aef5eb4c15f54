#include "io/output.h"

#include "io/h5.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_abandoned;

bool output_was_abandoned(void) { return is_abandoned; }

/* Makes sure of room for more bytes, and for the small objects that close the file. A file system
 * that cannot reserve space is taken on trust. */
static bool reserve(output *out, int64_t bytes)
{
    /* Under MPI-IO, HDF5 cannot tell a file's size, so each object is counted with ample headers.
     */
    enum { HEADERS = 8 << 10, SPARE = 256 << 10 };
    out->most_bytes += bytes + HEADERS;
    const int64_t end = out->most_bytes + SPARE;
    struct rlimit limit;
    int cause = getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < (rlim_t)end ? EFBIG : 0;
    const int file = comm_rank() == 0 && !cause ? open(out->path, O_WRONLY | O_CLOEXEC) : -1;
    if (file >= 0 && fallocate(file, FALLOC_FL_KEEP_SIZE, 0, end) != 0) cause = errno;
    if (file >= 0) close(file);
    if (cause == ENOSPC || cause == EDQUOT || cause == EFBIG)
        fail(STEP_FAILED, "the disk is full or limited: cannot write %s: %s",
             bytes_text((double)end).text, strerror(cause));
    return all_ok();
}

/* Gives back what was reserved past the end. */
static void trim(const char *path)
{
    struct stat file;
    if (comm_rank() == 0 && stat(path, &file) == 0 && truncate(path, file.st_size) != 0)
        fail(STEP_FAILED, "cannot write: %s", strerror(errno));
}

/* Follows the writes after a reserve(). */
static void abandon_if_failed(void) { is_abandoned |= !all_ok(); }

static int64_t checked(int64_t result) { return h5_checked(result, STEP_FAILED, "write"); }

/* Objects keep the order in which they were made, and carry no time stamps. */
static h5_id creation_list(hid_t class)
{
    const hid_t list = H5Pcreate(class);
    H5Pset_obj_track_times(list, false);
    if (class == H5P_DATASET_CREATE)
        H5Pset_fill_time(list, H5D_FILL_TIME_NEVER);
    else
        H5Pset_link_creation_order(list, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    return list;
}

bool output_create(output *out, const char *path)
{
    *out = (output){.path = path};
    if (!reserve(out, 0)) return false;
    SCOPED(h5_id) access = h5_access();
    SCOPED(h5_id) creation = creation_list(H5P_FILE_CREATE);
    /* An attribute over 64 KB, such as a long deck, needs the 1.8 format. */
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
    if (comm_size() > 1) H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    out->file = greatest(checked(H5Fcreate(path, H5F_ACC_TRUNC, creation, access)), 0);
    abandon_if_failed();
    return !failed();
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
    SCOPED(h5_id) made = checked(H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
    checked(H5Awrite(made, type, data));
}

static void write_attribute(hid_t object, attribute one)
{
    SCOPED(h5_id) type = attribute_type_of(&one);
    write_typed(object, one.name, type, one.length, one.data);
}

static h5_id create_group(hid_t parent, const char *path)
{
    SCOPED(h5_id) creation = creation_list(H5P_GROUP_CREATE);
    return checked(H5Gcreate2(parent, path, H5P_DEFAULT, creation, H5P_DEFAULT));
}

void output_group(output *out, const char *path, const attributes *all)
{
    int64_t count = 0, text = 0;
    for (const attribute *one = all->first; one; one = one->next, count++)
        if (one->type == ATTRIBUTE_TEXT) text += (int64_t)strlen(one->data);
    if (comm_max(count) != count) fail(STEP_FAILED, "out of memory for the attributes of %s", path);
    if (!all_ok() || !reserve(out, text)) return;
    SCOPED(h5_id) group = strcmp(path, "/") == 0 ? H5Gopen2(out->file, path, H5P_DEFAULT)
                                                 : create_group(out->file, path);
    for (const attribute *one = all->first; one; one = one->next) write_attribute(group, *one);
    abandon_if_failed();
}

void output_remark(output *out, const char *path, const char *name, const char *text)
{
    if (!all_ok() || is_abandoned) return;
    if (strcmp(path, "/") != 0 && H5Lexists(out->file, path, H5P_DEFAULT) <= 0) return;
    SCOPED(h5_id) group = H5Gopen2(out->file, path, H5P_DEFAULT);
    write_attribute(group, (attribute){(char *)name, ATTRIBUTE_TEXT, SCALAR, (char *)text});
    abandon_if_failed();
}

static h5_id create_dataset(hid_t parent, const char *path, hid_t type, shape of)
{
    hsize_t sizes[MOST_AXES];
    for (int axis = 0; axis < of.axes; axis++) sizes[axis] = of.sizes[axis];
    SCOPED(h5_id) space = H5Screate_simple((int)of.axes, sizes, NULL);
    SCOPED(h5_id) creation = creation_list(H5P_DATASET_CREATE);
    return checked(H5Dcreate2(parent, path, type, space, H5P_DEFAULT, creation, H5P_DEFAULT));
}

static void write_dense(hid_t file, const char *path, dense *array)
{
    const hid_t type = h5_memory_type(array->type);
    SCOPED(h5_id) dataset = create_dataset(file, path, type, array->shape);
    if (array->has_fill) {
        union {
            float float32;
            double float64;
            int64_t int64;
        } fill;
        set_element(&fill, array->type, 0, array->fill);
        write_typed(dataset, "_FillValue", type, SCALAR, &fill);
    }
    char *at = on_host(&array->data, READ);
    const placed_box *boxes = array->layout.boxes.items;
    for (int64_t i = 0; i < array->layout.boxes.count && !failed(); i++) {
        if (boxes[i].rank != comm_rank()) continue;
        h5_transfer(H5_WRITING, dataset, boxes[i].box, type, at);
        at += box_count(boxes[i].box) * array->data.size;
    }
}

/* Writes local[i] + base, for 32-bit or 64-bit integers on either side. */
static void write_shifted(hid_t dataset, bool wide, range part, buffer *local, int64_t base)
{
    enum { PIECE = 1 << 18 };
    SCOPED_MEMORY void *piece = allocate(PIECE, sizeof(int64_t));
    const void *from = on_host(local, READ);
    for (int64_t done = 0; done < part.count && !failed(); done += PIECE) {
        const int64_t count = least(PIECE, part.count - done);
        for (int64_t i = 0; i < count; i++) {
            const int64_t shifted = base + (local->size == 8 ? ((const int64_t *)from)[done + i]
                                                             : ((const int32_t *)from)[done + i]);
            if (wide)
                ((int64_t *)piece)[i] = shifted;
            else
                ((int32_t *)piece)[i] = (int32_t)shifted;
        }
        h5_transfer_range(H5_WRITING, dataset, (range){part.first + done, count},
                          wide ? H5T_NATIVE_INT64 : H5T_NATIVE_INT32, piece);
    }
}

static bool needs_wide_indices(const sparse *matrix, int64_t entries)
{
    return greatest(entries, greatest(matrix->rows, matrix->columns)) > INT32_MAX;
}

static void write_sparse(hid_t file, const char *path, sparse *matrix)
{
    const range entries = {comm_sum_before(matrix->indices.count), matrix->indices.count};
    const int64_t total = comm_sum(entries.count), sizes[] = {matrix->rows, matrix->columns};
    const bool wide = needs_wide_indices(matrix, total);
    const hid_t index_type = wide ? H5T_NATIVE_INT64 : H5T_NATIVE_INT32;

    SCOPED(h5_id) group = create_group(file, path);
    write_attribute(group, (attribute){"encoding-type", ATTRIBUTE_TEXT, SCALAR, "csr_matrix"});
    write_attribute(group, (attribute){"encoding-version", ATTRIBUTE_TEXT, SCALAR, "0.1.0"});
    write_typed(group, "shape", H5T_NATIVE_INT64, 2, sizes);
    if (matrix->grid.axes)
        write_typed(group, "grid", H5T_NATIVE_INT64, matrix->grid.axes, matrix->grid.sizes);

    const shape per_row = {1, {matrix->rows + 1}}, per_entry = {1, {total}};
    SCOPED(h5_id) starts = create_dataset(group, "indptr", index_type, per_row);
    SCOPED(h5_id) indices = create_dataset(group, "indices", index_type, per_entry);
    const range rows = {matrix->own.first, matrix->own.count + (comm_rank() == comm_size() - 1)};
    write_shifted(starts, wide, rows, &matrix->starts, entries.first);
    write_shifted(indices, wide, entries, &matrix->indices, matrix->own.first);
    if (matrix->is_pattern) return;
    SCOPED(h5_id) values = create_dataset(group, "data", H5T_NATIVE_DOUBLE, per_entry);
    h5_transfer_range(H5_WRITING, values, entries, H5T_NATIVE_DOUBLE,
                      on_host(&matrix->values, READ));
}

void output_value(output *out, const char *path, value *saved)
{
    /* Copies from a device come first: running out of memory need not cost the file. */
    sparse *matrix = &saved->sparse;
    int64_t bytes = 0;
    if (saved->kind == DENSE) {
        on_host(&saved->dense.data, READ);
        bytes = shape_count(saved->dense.shape) * (int64_t)element_size(saved->dense.type);
    } else {
        on_host(&matrix->starts, READ);
        on_host(&matrix->indices, READ);
        const int64_t entries = comm_sum(matrix->indices.count);
        bytes = (needs_wide_indices(matrix, entries) ? 8 : 4) * (entries + matrix->rows);
        if (matrix->is_pattern) {
            phrase *pending = list_extend(&out->patterns, 1, sizeof *pending);
            if (pending) *pending = phrase_of("%s", path);
        } else {
            on_host(&matrix->values, READ);
            bytes += 8 * entries;
        }
    }
    if (!all_ok() || !reserve(out, bytes)) return;
    if (saved->kind == DENSE)
        write_dense(out->file, path, &saved->dense);
    else
        write_sparse(out->file, path, matrix);
    abandon_if_failed();
}

/* A pattern's data is a dataset that is never written, with a fill value of 1. MPI-IO would give it
 * all its space, so one rank adds it afterwards. */
static void add_pattern_data(const char *path, const list *patterns)
{
    SCOPED(h5_id) access = h5_access();
    SCOPED(h5_id) creation = creation_list(H5P_DATASET_CREATE);
    H5Pset_fill_time(creation, H5D_FILL_TIME_IFSET);
    H5Pset_fill_value(creation, H5T_NATIVE_DOUBLE, &(double){1});
    const hid_t file = checked(H5Fopen(path, H5F_ACC_RDWR, access));
    for (int64_t i = 0; i < patterns->count; i++) {
        SCOPED(h5_id) group = H5Gopen2(file, ((phrase *)patterns->items)[i].text, H5P_DEFAULT);
        if (group < 0) continue;
        SCOPED(h5_id) indices = H5Dopen2(group, "indices", H5P_DEFAULT);
        SCOPED(h5_id) space = H5Dget_space(indices);
        SCOPED(h5_id) data = checked(H5Dcreate2(group, "data", H5T_NATIVE_DOUBLE, space,
                                                H5P_DEFAULT, creation, H5P_DEFAULT));
        (void)data;
    }
    checked(H5Fclose(file));
}

bool output_close(output *out)
{
    SCOPED(list) patterns = out->patterns;
    out->patterns = (list){0};
    if (!out->file || is_abandoned) return false;
    const failure earlier = take_failure();
    checked(H5Fclose(out->file));
    out->file = 0;
    if (all_ok() && patterns.count && comm_rank() == 0) add_pattern_data(out->path, &patterns);
    abandon_if_failed();
    trim(out->path);
    restore_failure(&earlier);
    return all_ok();
}
