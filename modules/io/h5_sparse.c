/* Each rank reads an even share of the stored rows or columns, and checks every index before it is
 * used. */
#include "io/h5_sparse.h"

#include "data/assembly.h"

#include <string.h>

typedef struct {
    bool by_columns;
    const char *starts, *indices;
} encoding;

static bool encoding_of(hid_t group, encoding *found)
{
    const phrase type = h5_text(group, "encoding-type");
    if (h5_has(group, "MATLAB_sparse")) {
        *found = (encoding){true, "jc", "ir"};
        return true;
    }
    *found = (encoding){strcmp(type.text, "csc_matrix") == 0, "indptr", "indices"};
    return found->by_columns || strcmp(type.text, "csr_matrix") == 0;
}

bool is_h5_sparse(hid_t group)
{
    encoding unused;
    return H5Iget_type(group) == H5I_GROUP && encoding_of(group, &unused);
}

/* The length of a part that is a vector of numbers. A missing part is empty: MATLAB leaves out
 * those of a zero matrix. */
static int64_t length_of(hid_t group, const char *name, bool integers)
{
    const phrase doing = phrase_of("open its '%s'", name);
    if (h5_checked(H5Lexists(group, name, H5P_DEFAULT), BAD_INPUT, doing.text) <= 0) return 0;
    SCOPED(h5_id) part = h5_checked(H5Dopen2(group, name, H5P_DEFAULT), BAD_INPUT, doing.text);
    SCOPED(h5_id) space = H5Dget_space(part);
    SCOPED(h5_id) type = H5Dget_type(part);
    const H5T_class_t class = H5Tget_class(type);
    if (H5Sget_simple_extent_ndims(space) == 1 &&
        (class == H5T_INTEGER || (!integers && (class == H5T_FLOAT || class == H5T_ENUM))))
        return H5Sget_simple_extent_npoints(space);
    return fail(BAD_INPUT, "its '%s' is not a vector of %s", name,
                integers ? "integers" : "real numbers (complex ones are not supported)");
}

void describe_h5_sparse(hid_t group, sparse *matrix)
{
    encoding stored;
    encoding_of(group, &stored);
    const int64_t lines = length_of(group, stored.starts, true) - 1;
    int64_t sizes[2] = {0, lines};
    if (!h5_numbers(group, "MATLAB_sparse", 1, H5T_NATIVE_INT64, sizes) &&
        !h5_numbers(group, "shape", 2, H5T_NATIVE_INT64, sizes))
        fail(BAD_INPUT, "it has no attribute 'shape' of two sizes");
    if (sizes[0] < 1 || sizes[1] < 1 || (double)greatest(sizes[0], sizes[1]) > MOST_ELEMENTS)
        fail(BAD_INPUT, "a matrix of %ld x %ld is empty or impossible", sizes[0], sizes[1]);
    if (lines != sizes[stored.by_columns])
        fail(BAD_INPUT, "its '%s' has %ld elements, which does not suit a %ld x %ld matrix",
             stored.starts, lines + 1, sizes[0], sizes[1]);
    if (length_of(group, stored.indices, true) != length_of(group, "data", false))
        fail(BAD_INPUT, "its '%s' and 'data' differ in length", stored.indices);
    *matrix = (sparse){sizes[0], sizes[1],
                       .planned_entries = (double)length_of(group, stored.indices, true)};

    for (int axes = 1; axes <= MOST_AXES; axes++) {
        int64_t grid[MOST_AXES];
        if (!h5_numbers(group, "grid", axes, H5T_NATIVE_INT64, grid)) continue;
        bool positive = true;
        for (int axis = 0; axis < axes; axis++) positive &= grid[axis] > 0;
        const shape of = shape_of(axes, grid);
        if (positive && shape_is_countable(of) && shape_count(of) == matrix->rows)
            matrix->grid = of;
    }
}

static void read_part(hid_t group, const char *name, range part, hid_t memory_type, void *memory)
{
    if (!part.count) return;
    SCOPED(h5_id) dataset = H5Dopen2(group, name, H5P_DEFAULT);
    h5_transfer_range(H5_READING, dataset, part, memory_type, memory);
}

static void check_starts(encoding stored, const int64_t *starts, range lines, int64_t entries)
{
    for (int64_t i = 0; i <= lines.count && !failed(); i++)
        if (starts[i] < (i ? starts[i - 1] : 0) || starts[i] > (lines.first + i ? entries : 0))
            fail(BAD_INPUT, "%s[%ld] is %ld, but it must rise from 0 to at most %ld", stored.starts,
                 lines.first + i, starts[i], entries);
}

void load_h5_sparse(hid_t group, sparse *matrix)
{
    encoding stored;
    encoding_of(group, &stored);
    const range lines = own_share(stored.by_columns ? matrix->columns : matrix->rows);
    const int64_t width = stored.by_columns ? matrix->rows : matrix->columns;
    SCOPED_MEMORY int64_t *starts = allocate(lines.count + 1, sizeof *starts);
    SCOPED_MEMORY int64_t *indices = allocate(ASSEMBLY_BATCH, sizeof *indices);
    SCOPED_MEMORY double *values = allocate(ASSEMBLY_BATCH, sizeof *values);
    read_part(group, stored.starts, (range){lines.first, lines.count + 1}, H5T_NATIVE_INT64,
              starts);
    const int64_t entries = length_of(group, stored.indices, true);
    check_starts(stored, starts, lines, entries);
    /* Only MATLAB keeps spare room after the last entry. */
    const bool is_last = comm_rank() == comm_size() - 1;
    if (!failed() && is_last && starts[lines.count] != entries && !h5_has(group, "MATLAB_sparse"))
        fail(BAD_INPUT, "%s ends at %ld, but there are %ld entries", stored.starts,
             starts[lines.count], entries);
    if (!all_ok()) return;

    SCOPED(assembly) build = assembly_of(matrix, 0);
    assembly_expect(&build, entries);
    int64_t line = 0, at = starts[0];
    do {
        const range batch = {at, least(starts[lines.count] - at, ASSEMBLY_BATCH)};
        read_part(group, stored.indices, batch, H5T_NATIVE_INT64, indices);
        read_part(group, "data", batch, H5T_NATIVE_DOUBLE, values);
        for (int64_t k = 0; k < batch.count && !failed(); k++, at++) {
            while (starts[line + 1] <= at) line++;
            if (indices[k] < 0 || indices[k] >= width)
                fail(BAD_INPUT, "%s[%ld] is %ld, outside 0 to %ld", stored.indices, at, indices[k],
                     width - 1);
            else if (stored.by_columns)
                assembly_add(&build, indices[k], lines.first + line, values[k]);
            else
                assembly_add(&build, lines.first + line, indices[k], values[k]);
        }
    } while (assembly_exchange(&build) && comm_max(at < starts[lines.count]));
    if (!failed()) assembly_finish(&build);
}
