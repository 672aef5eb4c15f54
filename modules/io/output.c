#include "io/output.h"

#include "io/finishing.h"
#include "io/h5_table.h"
#include "io/h5_writing.h"
#include "io/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_abandoned;

bool output_was_abandoned(void) { return is_abandoned; }
void abandon_output(void) { is_abandoned = true; }

/* Makes sure of room for more bytes, and for the small objects that close the file. */
static bool reserve(output *out, int64_t bytes)
{
    /* Under MPI-IO, HDF5 cannot tell a file's size, so each object is counted with ample headers.
     */
    enum { HEADERS = 8 << 10, SPARE = 256 << 10 };
    out->most_bytes += bytes + HEADERS;
    const int64_t end = out->most_bytes + SPARE;
    if (reserve_disk(out->path, (range){out->reserved, end - out->reserved})) out->reserved = end;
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

/* ROMIO takes what comes before a colon for the name of a file system, and Open MPI's own layer
 * overruns a buffer of 256 bytes. Such a path is reached through a descriptor of its folder. */
static phrase name_for_mpi(output *out)
{
    enum { LONGEST_PATH = 200 };
    const char *name = strrchr(out->path, '/');
    if (!name || (!strchr(out->path, ':') && strlen(out->path) <= LONGEST_PATH))
        return phrase_of("%s", out->path);
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s/", (int)(name - out->path), out->path);
    out->folder = (int)greatest(open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC), 0);
    if (!out->folder) fail(STEP_FAILED, "cannot write in %s: %s", folder, strerror(errno));
    return phrase_of("/proc/self/fd/%d%s", out->folder, name);
}

bool output_create(output *out, const char *path)
{
    *out = (output){.path = path};
    const phrase shared_name = comm_size() > 1 ? name_for_mpi(out) : (phrase){0};
    if (!all_ok() || !reserve(out, 0)) return false;
    if (comm_size() > 1) path = shared_name.text;
    SCOPED(h5_id) access = h5_access();
    SCOPED(h5_id) creation = h5_creation_list(H5P_FILE_CREATE);
    /* An attribute over 64 KB, such as a long deck, needs the 1.8 format. */
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
    if (comm_size() > 1) H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    out->file = greatest(h5_written(H5Fcreate(path, H5F_ACC_TRUNC, creation, access)), 0);
    out->reserved = 0;
    abandon_if_failed();
    return !failed();
}

void output_group(output *out, const char *path, const attributes *all)
{
    int64_t count = 0;
    for (const attribute *one = all->first; one; one = one->next) count++;
    if (comm_max(count) != count) fail(STEP_FAILED, "out of memory for the attributes of %s", path);
    if (!all_ok() || !reserve(out, attribute_bytes(all))) return;
    SCOPED(h5_id) group = h5_require_group(out->file, path);
    h5_write_attributes(group, all);
    abandon_if_failed();
}

void output_remark(output *out, const char *path, const char *name, const char *text)
{
    if (!all_ok() || is_abandoned) return;
    if (strcmp(path, "/") != 0 && H5Lexists(out->file, path, H5P_DEFAULT) <= 0) return;
    SCOPED(h5_id) group = H5Gopen2(out->file, path, H5P_DEFAULT);
    h5_write_attribute(group, (attribute){(char *)name, ATTRIBUTE_TEXT, SCALAR, (char *)text});
    abandon_if_failed();
}

static void write_boxes(hid_t dataset, const layout *held, element_type type, char *elements)
{
    const placed_box *boxes = held->boxes.items;
    for (int64_t i = 0; i < held->boxes.count && !failed(); i++) {
        if (boxes[i].rank != comm_rank()) continue;
        h5_transfer(H5_WRITING, dataset, boxes[i].box, h5_memory_type(type), elements);
        elements += box_count(boxes[i].box) * element_size(type);
    }
}

/* A parallel file system locks and stripes in about such pieces. */
enum { LEAST_WRITE = 1 << 20, GATHERED_WRITE = 8 << 20 };

/* Whether a box lies in the file as several stretches that are each too short. */
static bool is_scattered(const dense *array)
{
    const box whole = whole_box(array->shape);
    const placed_box *boxes = array->layout.boxes.items;
    for (int64_t i = 0; i < array->layout.boxes.count; i++) {
        const box part = boxes[i].box;
        int64_t axis = MOST_AXES - 1, stretch = part.sizes[axis];
        for (; axis > 0 && part.sizes[axis] == whole.sizes[axis]; axis--)
            stretch *= part.sizes[axis - 1];
        if (stretch < box_count(part) && stretch * element_size(array->type) < LEAST_WRITE)
            return true;
    }
    return false;
}

/* In turns, each rank is sent the next piece of its share of the file. Returns false if a turn
 * could not start, which leaves the file sound. */
static bool write_gathered(hid_t dataset, dense *array, char *piece)
{
    const size_t size = element_size(array->type);
    const int64_t total = shape_count(array->shape), most = GATHERED_WRITE / (int64_t)size;
    for (int64_t done = 0; done < divide_up(total, comm_size()); done += most) {
        SCOPED(layout) pieces = {0};
        for (int rank = 0; rank < comm_size(); rank++) {
            const range share = share_of(total, rank, comm_size());
            layout_add_range(&pieces, array->shape,
                             (range){share.first + done, least(share.count - done, most)}, rank);
        }
        redistribute(&array->layout, on_host(&array->data, READ), &pieces, piece, size);
        if (failed()) return false;
        write_boxes(dataset, &pieces, array->type, piece);
        if (!all_ok()) break;
    }
    return true;
}

static void write_from_source(hid_t dataset, dense *vector, char *piece)
{
    const int64_t most = GATHERED_WRITE / (int64_t)element_size(vector->type);
    FOR_ITEMS(const placed_box, own, &vector->layout.boxes)
        for (int64_t done = 0; own->rank == comm_rank() && done < own->box.sizes[0] && !failed();
             done += most) {
            const box part = {{own->box.start[0] + done},
                              {least(most, own->box.sizes[0] - done), 1, 1, 1}};
            vector->source->read(vector->source, part, piece);
            h5_transfer(H5_WRITING, dataset, part, h5_memory_type(vector->type), piece);
        }
}

/* Writes local[i] + base, for 32-bit or 64-bit integers on either side. */
static void write_shifted(hid_t dataset, bool wide, range part, buffer *local, int64_t base)
{
    enum { PIECE = 1 << 18 };
    static union {
        int64_t wide[PIECE];
        int32_t narrow[PIECE];
    } piece;
    const void *from = on_host(local, READ);
    for (int64_t done = 0; done < part.count && !failed(); done += PIECE) {
        const int64_t count = least(PIECE, part.count - done);
        for (int64_t i = 0; i < count; i++) {
            const int64_t shifted = base + (local->size == 8 ? ((const int64_t *)from)[done + i]
                                                             : ((const int32_t *)from)[done + i]);
            if (wide)
                piece.wide[i] = shifted;
            else
                piece.narrow[i] = (int32_t)shifted;
        }
        h5_transfer_range(H5_WRITING, dataset, (range){part.first + done, count},
                          wide ? H5T_NATIVE_INT64 : H5T_NATIVE_INT32, &piece);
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

    SCOPED(h5_id) group = h5_create_group(file, path);
    h5_write_attribute(group, (attribute){"encoding-type", ATTRIBUTE_TEXT, SCALAR, "csr_matrix"});
    h5_write_attribute(group, (attribute){"encoding-version", ATTRIBUTE_TEXT, SCALAR, "0.1.0"});
    h5_write_attribute(group, (attribute){"shape", ATTRIBUTE_INTEGER, 2, (void *)sizes});
    if (matrix->grid.axes)
        h5_write_attribute(
            group, (attribute){"grid", ATTRIBUTE_INTEGER, matrix->grid.axes, matrix->grid.sizes});

    const shape per_row = {1, {matrix->rows + 1}}, per_entry = {1, {total}};
    SCOPED(h5_id) starts = h5_create_dataset(group, "indptr", index_type, per_row);
    SCOPED(h5_id) indices = h5_create_dataset(group, "indices", index_type, per_entry);
    const range rows = {matrix->by_rows.own.first,
                        matrix->by_rows.own.count + (comm_rank() == comm_size() - 1)};
    write_shifted(starts, wide, rows, &matrix->starts, entries.first);
    write_shifted(indices, wide, entries, &matrix->indices, matrix->by_columns.own.first);
    if (matrix->is_pattern) return;
    SCOPED(h5_id) values = h5_create_dataset(group, "data", H5T_NATIVE_DOUBLE, per_entry);
    h5_transfer_range(H5_WRITING, values, entries, H5T_NATIVE_DOUBLE,
                      on_host(&matrix->values, READ));
}

/* Copies from a device come first: running out of memory need not cost the file. */
static void save_dense(output *out, const char *path, dense *array)
{
    char *elements = array->source ? NULL : on_host(&array->data, READ);
    const int64_t bytes = shape_count(array->shape) * (int64_t)element_size(array->type);
    const bool gathers = comm_max(is_scattered(array));
    SCOPED_MEMORY char *piece =
        gathers || array->source ? allocate(least(bytes, GATHERED_WRITE), 1) : NULL;
    if (!all_ok() || !reserve(out, bytes)) return;
    hid_t dataset = h5_create_array(out->file, path, array);
    bool is_whole = true;
    if (array->source)
        write_from_source(dataset, array, piece);
    else if (!gathers)
        write_boxes(dataset, &array->layout, array->type, elements);
    else if (all_ok())
        is_whole = write_gathered(dataset, array, piece);
    h5_id_free(&dataset);
    if (is_whole)
        abandon_if_failed();
    else
        H5Ldelete(out->file, path, H5P_DEFAULT);
}

static void save_sparse(output *out, const char *path, sparse *matrix)
{
    on_host(&matrix->starts, READ);
    on_host(&matrix->indices, READ);
    if (!matrix->is_pattern) on_host(&matrix->values, READ);
    const int64_t entries = comm_sum(matrix->indices.count);
    const int64_t index_bytes =
        (needs_wide_indices(matrix, entries) ? 8 : 4) * (entries + matrix->rows);
    if (!all_ok() || !reserve(out, index_bytes + (matrix->is_pattern ? 0 : 8 * entries))) return;
    write_sparse(out->file, path, matrix);
    abandon_if_failed();
}

static void save_texts(output *out, const char *path, dense *letters)
{
    const partition rows = even_partition(letters->shape.sizes[0]);
    void *own = on_host(&letters->data, READ);
    if (!all_ok() || !reserve(out, shape_count(letters->shape))) return;
    SCOPED(h5_id) type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, letters->shape.sizes[1]);
    H5Tset_strpad(type, H5T_STR_NULLPAD);
    H5Tset_cset(type, H5T_CSET_UTF8);
    hid_t dataset = h5_create_dataset(out->file, path, type, shape_of(1, &rows.total));
    h5_transfer_range(H5_WRITING, dataset, rows.own, type, own);
    h5_id_free(&dataset);
    abandon_if_failed();
}

void output_table(output *out, const char *path, const table *saved)
{
    if (!all_ok() || !reserve(out, h5_table_bytes(saved))) return;
    write_h5_table(out->file, path, saved);
    abandon_if_failed();
}

void output_record(output *out, const char *path, record *saved)
{
    record_load(saved);
    output_group(out, path, &saved->scalars);
    for (named_array *one = saved->arrays; one && all_ok(); one = one->next)
        save_dense(out, phrase_of("%s/%s", path, one->name).text, &one->array);
    record_unload(saved);
}

void output_value(output *out, const char *path, value *saved)
{
    const int64_t listed = out->unfinished.count;
    const int64_t later = finish_later(&out->unfinished, path, saved);
    if (all_ok() && reserve(out, later)) {
        if (saved->kind == DENSE) {
            save_dense(out, path, &saved->dense);
        } else if (saved->kind == SPARSE) {
            save_sparse(out, path, &saved->sparse);
        } else if (strcmp(saved->record.type, TEXTS_RECORD) == 0) {
            save_texts(out, path, record_array(&saved->record, TEXTS_LETTERS));
        } else {
            set_text(&saved->record.scalars, RECORD_TYPE, saved->record.type);
            set_text(&saved->record.scalars, RECORD_MARK, RECORD_MARK_TEXT);
            output_record(out, path, &saved->record);
            if (saved->dense.shape.axes)
                output_group(out, phrase_of("%s/%s", path, RECORD_FIELD).text, &(attributes){0});
        }
    }
    if (failed() && out->unfinished.count > listed)
        ((unfinished_value *)out->unfinished.items)[listed].kind = NO_VALUE;
}

bool output_close(output *out)
{
    const bool is_open = out->file && !is_abandoned;
    const failure earlier = take_failure();
    if (is_open) {
        h5_written(H5Fclose(out->file));
        if (all_ok()) finish_values(out->path, &out->unfinished);
        abandon_if_failed();
        trim(out->path);
    }
    if (out->folder) close(out->folder);
    out->file = out->reserved = out->folder = 0;
    unfinished_values_free(&out->unfinished);
    restore_failure(&earlier);
    return is_open && all_ok();
}

bool output_copy_groups(output *out, const group_copy *copies, int64_t count)
{
    const int64_t bytes = comm_max(comm_rank() == 0 ? bytes_to_copy(copies, count) : 0);
    if (!all_ok() || !reserve(out, bytes)) return false;
    if (comm_rank() == 0) copy_groups(out->path, copies, count);
    abandon_if_failed();
    trim(out->path);
    return all_ok();
}
