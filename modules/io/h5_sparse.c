#include "io/h5_sparse.h"

#include "io/h5_dense.h"

#include <string.h>
#include <strings.h>

static bool has_member(hid_t group, const char *name)
{
    return h5_checked(H5Lexists(group, name, H5P_DEFAULT), BAD_INPUT,
                      phrase_of("open its '%s'", name).text) > 0;
}

static bool is_octaves(hid_t group) { return has_member(group, "cidx") && has_member(group, "nr"); }

/* NO_MATRIX if it does not say. */
static matrix_form declared_form(hid_t group)
{
    static const char *const names[] = {"encoding-type", "h5sparse_format", "format"};
    if (h5_has(group, "MATLAB_sparse") || is_octaves(group)) return BY_COLUMNS;
    for (int i = 0; i < COUNT_OF(names); i++) {
        const phrase word = h5_text(group, names[i]);
        if (strncasecmp(word.text, "csr", 3) == 0) return BY_ROWS;
        if (strncasecmp(word.text, "csc", 3) == 0) return BY_COLUMNS;
    }
    return NO_MATRIX;
}

bool is_h5_sparse(hid_t group)
{
    return H5Iget_type(group) == H5I_GROUP &&
           (declared_form(group) || (has_member(group, "data") && has_member(group, "indices") &&
                                     has_member(group, "indptr") &&
                                     (h5_has(group, "shape") || has_member(group, "shape"))));
}

/* A missing or empty part stays closed: MATLAB leaves out those of a zero matrix. Octave's are
 * columns. What a part's attributes say of missing values does not count. */
static void open_part(const input_file *file, hid_t group, const char *name, file_array *part)
{
    if (failed() || !has_member(group, name)) return;
    SCOPED(h5_id) dataset = h5_checked(H5Dopen2(group, name, H5P_DEFAULT), BAD_INPUT, "open it");
    SCOPED(h5_id) space = H5Dget_space(dataset);
    if (!failed() && H5Sget_simple_extent_npoints(space) &&
        open_h5_array(file, dataset, false, part)) {
        shape *sizes = &part->described.shape;
        if (sizes->axes == 2 && sizes->sizes[1] == 1) *sizes = shape_of(1, sizes->sizes);
        if (sizes->axes != 1) fail(BAD_INPUT, "it is no vector");
        part->meaning = (conventions){0};
    }
    locate_failure("its '%s'", name);
}

static bool read_integers(const input_file *file, hid_t group, const char *name, int count,
                          int64_t *integers)
{
    if (h5_numbers(group, name, count, H5T_NATIVE_INT64, integers)) return true;
    SCOPED(file_array) part = {0};
    open_part(file, group, name, &part);
    if (!part.read || part.described.shape.sizes[0] != count) return false;
    read_elements(&part, (range){0, count}, INT64, integers);
    return !failed();
}

static void read_grid(hid_t group, sparse *matrix)
{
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

void open_h5_sparse(const input_file *file, hid_t group, file_contents *found)
{
    file_matrix *matrix = &found->matrix;
    *matrix = h5_has(group, "MATLAB_sparse") ? (file_matrix){BY_COLUMNS, "jc", "ir", true}
              : is_octaves(group)            ? (file_matrix){BY_COLUMNS, "cidx", "ridx", true}
                                  : (file_matrix){declared_form(group), "indptr", "indices"};
    open_part(file, group, matrix->starts_name, &matrix->starts);
    open_part(file, group, matrix->indices_name, &matrix->indices);
    open_part(file, group, "data", &matrix->values);
    const int64_t lines = matrix->starts.described.shape.sizes[0] - 1;
    int64_t sizes[2] = {0, lines};
    if (!read_integers(file, group, matrix->has_spare_room ? "MATLAB_sparse" : "shape",
                       matrix->has_spare_room ? 1 : 2, sizes) &&
        !read_integers(file, group, "h5sparse_shape", 2, sizes) &&
        !read_integers(file, group, "nr", 1, sizes))
        fail(BAD_INPUT, "it has no attribute 'shape' of two sizes");
    if (!matrix->form && sizes[0] == sizes[1])
        warn_of_file(file, "its square matrix does not say whether it is stored by rows or by "
                           "columns; taking rows (CSR)");
    if (!matrix->form) matrix->form = lines == sizes[1] && lines != sizes[0] ? BY_COLUMNS : BY_ROWS;
    describe_file_matrix(matrix, sizes[0], sizes[1], &found->value);
    if (!failed()) read_grid(group, &found->value.sparse);
}
