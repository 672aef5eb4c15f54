#include "io/h5_table.h"

#include "io/h5_writing.h"

#include <string.h>

/* In the file. */
static int64_t cell_bytes(const table *of, const table_column *column)
{
    int64_t bytes = column->type == ATTRIBUTE_TEXT ? 1 : sizeof(table_cell);
    for (int64_t row = 0; column->type == ATTRIBUTE_TEXT && row < of->rows; row++)
        bytes = greatest(bytes,
                         (int64_t)strlen(table_text(of, ((table_cell *)column->cells.items)[row])));
    return bytes;
}

int64_t h5_table_bytes(const table *of)
{
    enum { HEADERS = 4096 };
    int64_t bytes = 0;
    for (int64_t i = 0; i < of->columns.count; i++)
        bytes += HEADERS + of->rows * cell_bytes(of, (table_column *)of->columns.items + i);
    return bytes;
}

static h5_id cell_type(attribute_type type, int64_t bytes)
{
    const hid_t made = H5Tcopy(type == ATTRIBUTE_TEXT   ? H5T_C_S1
                               : type == ATTRIBUTE_REAL ? H5T_NATIVE_DOUBLE
                                                        : H5T_NATIVE_INT64);
    if (type != ATTRIBUTE_TEXT) return made;
    H5Tset_size(made, bytes);
    H5Tset_strpad(made, H5T_STR_NULLPAD);
    H5Tset_cset(made, H5T_CSET_UTF8);
    return made;
}

void write_h5_table(hid_t parent, const char *path, const table *of)
{
    SCOPED(h5_id) group = h5_create_group(parent, path);
    FOR_ITEMS(const table_column, one, &of->columns) {
        const int64_t bytes = cell_bytes(of, one);
        SCOPED(h5_id) type = cell_type(one->type, bytes);
        SCOPED(h5_id) dataset = h5_create_dataset(group, one->name, type, (shape){1, {of->rows}});
        if (comm_rank() != 0) continue;
        table_cell *cells = one->cells.items;
        SCOPED_MEMORY char *texts = one->type == ATTRIBUTE_TEXT ? allocate(of->rows, bytes) : NULL;
        for (int64_t row = 0; texts && row < of->rows; row++)
            strncpy(texts + row * bytes, table_text(of, cells[row]), bytes);
        h5_transfer_range(H5_WRITING, dataset, (range){0, of->rows}, type,
                          texts ? (void *)texts : cells);
    }
}

/* Each column is put from its first row, since all are equally long. */
static herr_t read_column(hid_t group, const char *name, const H5L_info_t *link, void *to)
{
    (void)link;
    table *made = to;
    SCOPED(h5_id) dataset =
        h5_checked(H5Dopen2(group, name, H5P_DEFAULT), BAD_INPUT, "open a column");
    SCOPED(h5_id) stored = H5Dget_type(dataset);
    SCOPED(h5_id) space = H5Dget_space(dataset);
    if (H5Sget_simple_extent_ndims(space) != 1) return -1;
    const H5T_class_t class = H5Tget_class(stored);
    const attribute_type type = class == H5T_STRING  ? ATTRIBUTE_TEXT
                                : class == H5T_FLOAT ? ATTRIBUTE_REAL
                                                     : ATTRIBUTE_INTEGER;
    const int64_t rows = H5Sget_simple_extent_npoints(space);
    const int64_t bytes =
        type == ATTRIBUTE_TEXT ? (int64_t)H5Tget_size(stored) + 1 : (int64_t)sizeof(table_cell);
    SCOPED(h5_id) in_memory = cell_type(type, bytes);
    SCOPED_MEMORY char *cells = allocate(rows, bytes);
    h5_transfer_range(H5_READING, dataset, (range){0, rows}, in_memory, cells);
    const int64_t earlier = made->columns.count ? made->rows : rows;
    made->rows = 0;
    for (int64_t row = 0; row < rows && !failed(); row++)
        table_put(made, NULL, &(attribute){(char *)name, type, SCALAR, cells + row * bytes});
    made->rows = least(earlier, rows);
    return failed() ? -1 : 0;
}

void read_h5_table(hid_t group, table *made)
{
    h5_checked(H5Literate(group, H5_INDEX_CRT_ORDER, H5_ITER_INC, NULL, read_column, made),
               BAD_INPUT, "read a table");
}
