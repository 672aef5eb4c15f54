#include "io/exports.h"

#include "io/numpy.h"
#include "io/pieces.h"

#include <errno.h>
#include <math.h>
#include <string.h>

/* A file, or a member of a zip archive. Zeroed, it takes nothing. */
typedef struct {
    FILE *file;
    zip_writer *zip;
} byte_sink;

static void put_bytes(byte_sink to, const void *bytes, size_t count)
{
    if (failed()) return;
    if (to.zip) zip_add_bytes(to.zip, bytes, (int64_t)count);
    if (to.file && fwrite(bytes, 1, count, to.file) != count)
        fail(STEP_FAILED, "cannot write: %s", strerror(errno));
}

static void put_text(FILE *to, const char *text) { put_bytes((byte_sink){to}, text, strlen(text)); }

static void start_npy(byte_sink to, const char *member, const char *type, shape of, int64_t bytes)
{
    SCOPED(list) header = npy_header(type, of);
    if (to.zip) zip_add_member(to.zip, member, header.count + bytes);
    put_bytes(to, header.items, header.count);
}

static void put_npy(byte_sink to, const char *member, dense *array, context *run)
{
    const char *type = array->type == INT64 ? "<i8" : array->type == FLOAT32 ? "<f4" : "<f8";
    const int64_t size = (int64_t)element_size(array->type);
    start_npy(to, member, type, array->shape, shape_count(array->shape) * size);
    SCOPED(piece_walk) walk = {array, run};
    while (next_piece(&walk)) put_bytes(to, walk.elements, walk.flat.count * size);
}

void export_npy(value *given, FILE *to, context *run)
{
    put_npy((byte_sink){to}, NULL, &given->dense, run);
}

/* Collective. An array of which each rank has so many rows, yet to be written. */
static dense array_of_rows(element_type type, int64_t own_rows, int64_t width)
{
    SCOPED(partition) rows = partition_of_counts(own_rows);
    dense made = {type, shape_of(width > 1 ? 2 : 1, (int64_t[]){rows.total, width})};
    if (!failed()) made.layout = layout_of_rows(made.shape, &rows);
    made.data = buffer_of(own_rows * width, element_size(type));
    return made;
}

double export_bytes(const sparse *matrix, int ranks)
{
    return 2 * sparse_share_bytes(matrix, ranks);
}

static void put_scipy_matrix(byte_sink to, sparse *matrix, context *run)
{
    const int64_t entries = matrix->indices.count, before = comm_sum_before(entries),
                  sizes[] = {matrix->rows, matrix->columns};
    SCOPED(dense) starts =
        array_of_rows(INT64, matrix->by_rows.own.count + (comm_rank() == comm_size() - 1), 1);
    SCOPED(dense) indices = array_of_rows(INT64, entries, 1);
    SCOPED(dense) values = array_of_rows(FLOAT64, entries, 1);
    const sparse_view a = sparse_on_host(matrix);
    int64_t *own_starts = on_host(&starts.data, WRITE), *columns = on_host(&indices.data, WRITE);
    double *own_values = on_host(&values.data, WRITE);
    if (!all_ok()) return;
    for (int64_t row = 0; row < starts.data.count; row++) own_starts[row] = before + a.starts[row];
    for (int64_t at = 0; at < entries; at++) {
        columns[at] = matrix->by_columns.own.first + a.indices[at];
        own_values[at] = a.values[at];
    }
    start_npy(to, "format.npy", "|S3", (shape){0}, 3);
    put_bytes(to, "csr", 3);
    start_npy(to, "shape.npy", "<i8", (shape){1, {2}}, sizeof sizes);
    put_bytes(to, sizes, sizeof sizes);
    put_npy(to, "indptr.npy", &starts, run);
    put_npy(to, "indices.npy", &indices, run);
    put_npy(to, "data.npy", &values, run);
}

void export_npz(value *given, FILE *to, context *run)
{
    SCOPED(zip_writer) zip = to ? zip_begin(fileno(to)) : (zip_writer){0};
    if (given->kind == SPARSE)
        put_scipy_matrix((byte_sink){.zip = &zip}, &given->sparse, run);
    else
        put_npy((byte_sink){.zip = &zip}, "arr_0.npy", &given->dense, run);
}

/* 17 digits always read back, and fewer can only where those end in a run of 0s or 9s. A real has a
 * point or an exponent, so that it is read back as a real. */
static void put_real(FILE *to, double number, char after)
{
    char digits[40];
    snprintf(digits, sizeof digits, "%.17g", isnan(number) ? NAN : number);
    if (strstr(digits, "0000") || strstr(digits, "9999"))
        snprintf(digits, sizeof digits, "%.30s", exact_text(number).text);
    const size_t length = strlen(digits);
    memcpy(digits + length, (char[]){'.', '0', after}, 3);
    if (strcspn(digits, ".en") < length) digits[length] = after;
    put_bytes((byte_sink){to}, digits, length + (digits[length] == after ? 1 : 3));
}

static void put_elements(dense *array, bool by_columns, int64_t width, FILE *to, context *run)
{
    SCOPED(piece_walk) walk = {array, run, by_columns};
    while (next_piece(&walk))
        for (int64_t i = 0; to && i < walk.flat.count; i++) {
            const char after = (walk.flat.first + i + 1) % width ? ',' : '\n';
            if (array->type != INT64)
                put_real(to, element_at(walk.elements, array->type, i), after);
            else if (array->has_fill && element_at(walk.elements, INT64, i) == array->fill)
                put_real(to, NAN, after);
            else
                put_text(to, phrase_of("%ld%c", ((const int64_t *)walk.elements)[i], after).text);
        }
}

void export_csv(value *given, FILE *to, context *run)
{
    put_elements(&given->dense, false, whole_box(given->dense.shape).sizes[1], to, run);
}

static void put_entries(sparse *matrix, FILE *to, context *run)
{
    SCOPED(dense) entries = array_of_rows(FLOAT64, matrix->indices.count, 3);
    const sparse_view a = sparse_on_host(matrix);
    double(*own)[3] = on_host(&entries.data, WRITE);
    for (int64_t row = 0; row < a.rows && !failed(); row++)
        for (int64_t at = a.starts[row]; at < a.starts[row + 1]; at++) {
            own[at][0] = (double)(matrix->by_rows.own.first + row + 1);
            own[at][1] = (double)(matrix->by_columns.own.first + a.indices[at] + 1);
            own[at][2] = a.values[at];
        }
    put_text(to, phrase_of("%%%%MatrixMarket matrix coordinate real general\n%ld %ld %ld\n",
                           matrix->rows, matrix->columns, entries.shape.sizes[0])
                     .text);
    SCOPED(piece_walk) walk = {&entries, run};
    while (next_piece(&walk))
        FOR_ALL(one, (double(*)[3])walk.elements, to ? walk.flat.count / 3 : 0) {
            put_text(to, phrase_of("%ld %ld ", (int64_t)(*one)[0], (int64_t)(*one)[1]).text);
            put_real(to, (*one)[2], '\n');
        }
}

void export_market(value *given, FILE *to, context *run)
{
    if (given->kind == SPARSE) {
        put_entries(&given->sparse, to, run);
        return;
    }
    dense *array = &given->dense;
    const box whole = whole_box(array->shape);
    put_text(to, phrase_of("%%%%MatrixMarket matrix array %s general\n%ld %ld\n",
                           array->type == INT64 && !array->has_fill ? "integer" : "real",
                           whole.sizes[0], whole.sizes[1])
                     .text);
    put_elements(array, true, 1, to, run);
}
