#include "io/archive_source.h"

#include "core/bytes.h"
#include "io/h5_input.h"
#include "io/h5_labels.h"
#include "io/h5_storage.h"
#include "io/netcdf_skeleton.h"
#include "io/paths.h"

#include <string.h>

phrase variable_name(const archived_variable *of)
{
    const char *path = of->entry->path + 1, *name = last_name(path);
    const size_t prefix = strlen(NETCDF_RENAMED);
    return phrase_of("%.*s%s", (int)(name - path), path,
                     name + (strncmp(name, NETCDF_RENAMED, prefix) == 0 ? prefix : 0));
}

int64_t extent_count(const archived_variable *of, const extent *sides)
{
    int64_t count = 1;
    for (int axis = 0; axis < of->axes; axis++) count *= (int64_t)sides->sizes[axis];
    return count;
}

static int64_t pieces_along(const archived_variable *of, const extent *sides, int axis)
{
    return divide_up((int64_t)of->whole.sizes[axis], (int64_t)sides->sizes[axis]);
}

int64_t count_pieces(const archived_variable *of, const extent *sides)
{
    int64_t count = of->has_data;
    for (int axis = 0; axis < of->axes; axis++) count *= pieces_along(of, sides, axis);
    return count;
}

piece piece_of_variable(const archived_variable *of, const extent *sides, int64_t number)
{
    piece made = {.count = 1};
    for (int axis = of->axes - 1; axis >= 0; number /= pieces_along(of, sides, axis--)) {
        const hsize_t start = number % pieces_along(of, sides, axis) * sides->sizes[axis];
        const int64_t count =
            least((int64_t)sides->sizes[axis], (int64_t)(of->whole.sizes[axis] - start));
        made.start.sizes[axis] = start;
        made.counts.sizes[axis] = count;
        made.count *= count;
    }
    return made;
}

h5_id select_piece(const archived_variable *of, const piece *part, hid_t in_file)
{
    if (of->axes)
        H5Sselect_hyperslab(in_file, H5S_SELECT_SET, part->start.sizes, NULL, part->counts.sizes,
                            NULL);
    return H5Screate_simple(of->axes, part->counts.sizes, NULL);
}

/* Of IEEE reals and plain integers only. */
static number_format format_for_filter(hid_t type)
{
    for (number_kind kind = SIGNED_NUMBER; kind <= REAL_NUMBER; kind++)
        for (int bytes = kind == REAL_NUMBER ? 4 : 1; bytes <= 8; bytes *= 2) {
            const number_format format = {kind, bytes, H5Tget_order(type) == H5T_ORDER_BE};
            if (H5Tget_size(type) != (size_t)bytes) continue;
            SCOPED(h5_id) usual = H5Tcopy(h5_type_of(format));
            H5Tset_order(usual, format.is_big_endian ? H5T_ORDER_BE : H5T_ORDER_LE);
            if (H5Tequal(type, usual) > 0) return format;
        }
    return (number_format){0};
}

static void describe_shape(hid_t dataset, archived_variable *made)
{
    SCOPED(h5_id) space = h5_checked(H5Dget_space(dataset), BAD_INPUT, "read its shape");
    extent most;
    made->axes = (int)greatest(H5Sget_simple_extent_dims(space, made->whole.sizes, most.sizes), 0);
    double bytes = (double)made->element_bytes;
    for (int axis = 0; axis < made->axes; axis++) {
        made->is_extendible |= most.sizes[axis] != made->whole.sizes[axis];
        made->stored_chunk.sizes[axis] = 1;
        bytes *= (double)made->whole.sizes[axis] + !made->whole.sizes[axis];
    }
    if (bytes > MOST_ELEMENTS)
        fail(BAD_INPUT, "it is larger than the limit of %s", bytes_text(MOST_ELEMENTS).text);
    else
        made->count = H5Sget_simple_extent_npoints(space);
}

static archived_variable describe_variable(hid_t file, const h5_entry *entry)
{
    archived_variable made = {entry};
    SCOPED(h5_id) dataset =
        h5_checked(H5Dopen2(file, entry->path, H5P_DEFAULT), BAD_INPUT, "open it");
    if (failed()) return made;
    SCOPED(h5_id) type = H5Dget_type(dataset);
    SCOPED(h5_id) creation = H5Dget_create_plist(dataset);
    check_h5_storage(dataset);
    made.element_bytes = (int64_t)H5Tget_size(type);
    made.format = format_for_filter(type);
    made.has_addresses = h5_holds_addresses(type);
    describe_shape(dataset, &made);
    const H5D_layout_t form = H5Pget_layout(creation);
    made.is_stored_in_chunks = form == H5D_CHUNKED;
    if (made.is_stored_in_chunks) H5Pget_chunk(creation, made.axes, made.stored_chunk.sizes);
    made.is_stored_filtered = H5Pget_nfilters(creation) > 0;
    made.has_data = made.count > 0 && (form == H5D_VIRTUAL || H5Pget_external_count(creation) > 0 ||
                                       H5Dget_storage_size(dataset) > 0);
    made.is_coordinate = is_h5_scale(dataset);
    made.is_dimension = strstr(h5_text(dataset, "NAME").text, NETCDF_BARE_DIMENSION);
    return made;
}

static void find_classic_data(archive_source *of)
{
    archived_variable *one = of->variables.items;
    one += of->variables.count - of->classic.variables.count;
    FOR_ITEMS(const netcdf_variable, classic, &of->classic.variables) {
        one->classic = classic;
        one->has_data = one->count > 0;
        one++;
    }
}

bool open_archive_source(archive_source *made, const char *path)
{
    *made = (archive_source){path};
    input_file file = plain_file(path, NULL);
    read_head(&file);
    SCOPED(h5_id) access = h5_access();
    if (!failed() && is_netcdf(&file))
        made->file =
            read_netcdf_header(&file, &made->classic) ? netcdf_skeleton(&made->classic) : 0;
    else if (!failed() && is_hdf5(&file))
        made->file = h5_checked(H5Fopen(path, H5F_ACC_RDONLY, access), BAD_INPUT, "open it");
    else
        fail(BAD_INPUT, "is neither netCDF nor HDF5%s",
             head_starts_with(&file, "\x1f\x8b") ? "; gunzip it first" : "");
    made->listing = list_h5_file(made->file);
    FOR_ITEMS(const h5_entry *const, entry, &made->listing.entries) {
        if ((*entry)->kind != H5I_DATASET || failed()) continue;
        archived_variable *added = list_extend(&made->variables, 1, sizeof *added);
        if (added) *added = describe_variable(made->file, *entry);
        locate_failure("'%s'", (*entry)->path);
    }
    if (!failed() && made->classic.variables.count) find_classic_data(made);
    locate_in_file(&file);
    return !failed();
}

void archive_source_free(archive_source *of)
{
    h5_id_free(&of->dataset);
    h5_id_free(&of->file);
    netcdf_header_free(&of->classic);
    h5_listing_free(&of->listing);
    list_free(&of->variables);
    *of = (archive_source){0};
}

/* One read for each stretch that is contiguous both in the file and in the array. */
static void read_classic(archive_source *from, const archived_variable *of, const piece *part,
                         const extent *sides, char *elements)
{
    int64_t in_file[H5S_MAX_RANK], in_array[H5S_MAX_RANK], stretch = of->element_bytes;
    for (int64_t axis = of->axes - 1, a = stretch, b = stretch; axis >= 0; axis--) {
        in_file[axis] = axis == 0 && of->classic->has_records ? from->classic.record_bytes : a;
        in_array[axis] = b;
        a *= (int64_t)of->whole.sizes[axis];
        b *= (int64_t)sides->sizes[axis];
    }
    int outer = of->axes;
    while (outer > 0 && in_file[outer - 1] == stretch && in_array[outer - 1] == stretch)
        stretch *= (int64_t)part->counts.sizes[--outer];
    for (int64_t i = 0; i < part->count * of->element_bytes / stretch && !failed(); i++) {
        int64_t offset = of->classic->data, rest = i;
        char *to = elements;
        for (int axis = of->axes - 1; axis >= 0; axis--) {
            const int64_t count = axis < outer ? (int64_t)part->counts.sizes[axis] : 1;
            offset += ((int64_t)part->start.sizes[axis] + rest % count) * in_file[axis];
            to += rest % count * in_array[axis];
            rest /= count;
        }
        if (stream_take(&from->classic.bytes, offset, to, stretch))
            swap_to_native(of->classic->format, to, stretch / of->element_bytes);
    }
}

/* What was never written, and what an extension of the copy would uncover, reads as the fill. */
static void prefill(hid_t dataset, hid_t type, int64_t size, int64_t bytes, bool is_padded,
                    char *elements)
{
    SCOPED(h5_id) creation = H5Dget_create_plist(dataset);
    if (!is_padded && !may_have_holes(dataset, creation)) return;
    if (H5Pget_fill_value(creation, type, elements) < 0) memset(elements, 0, size);
    repeat_element(elements, size, bytes);
}

static void read_alone(archive_source *from, const archived_variable *of, const piece *part,
                       const extent *sides, void *elements)
{
    if (from->current != of) {
        h5_id_free(&from->dataset);
        from->dataset =
            h5_checked(H5Dopen2(from->file, of->entry->path, H5P_DEFAULT), BAD_INPUT, "open it");
        from->current = failed() ? NULL : of;
    }
    if (failed()) return;
    SCOPED(h5_id) type = H5Dget_type(from->dataset);
    const int64_t count = extent_count(of, sides);
    prefill(from->dataset, type, of->element_bytes, count * of->element_bytes, part->count < count,
            elements);
    if (of->classic) return read_classic(from, of, part, sides, elements);
    h5_read_slab(from->dataset, type, part->start.sizes, part->counts.sizes, sides->sizes,
                 elements);
}

void read_piece(archive_source *from, const archived_variable *of, const piece *part,
                const extent *sides, void *elements)
{
    if (failed()) return;
#pragma omp critical(hdf5)
    {
        /* Each thread has its own setting. */
        H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
        read_alone(from, of, part, sides, elements);
    }
    locate_failure("%s", from->path);
}
