#include "io/netcdf_header.h"

#include "io/h5_attributes.h"

#include <math.h>
#include <string.h>

enum { DIMENSION_LIST = 10, VARIABLE_LIST, ATTRIBUTE_LIST, TEXT_TYPE = 2 };
enum { LONGEST_NAME = 500, MOST_ATTRIBUTES = 8192, MOST_DIMENSIONS = 1024 };

bool is_netcdf(const input_file *file)
{
    return head_starts_with(file, "CDF\1") || head_starts_with(file, "CDF\2") ||
           head_starts_with(file, "CDF\5");
}

typedef struct {
    netcdf_header *header;
    int64_t at;
} header_cursor;

static bool refuse_header(const header_cursor *in)
{
    return fail(BAD_INPUT, "its netCDF header is damaged, before byte %ld", in->at);
}

static uint64_t next_number(header_cursor *in, int bytes)
{
    in->at += bytes;
    return stream_number(&in->header->bytes, in->at - bytes, bytes, true);
}

static int64_t next_bounded(header_cursor *in, int bytes, double most)
{
    const uint64_t number = next_number(in, bytes);
    return (double)number <= most ? (int64_t)number : refuse_header(in);
}

static int count_bytes(const netcdf_header *of) { return of->version == 5 ? 8 : 4; }

static int64_t next_count(header_cursor *in, double most)
{
    return next_bounded(in, count_bytes(in->header), most);
}

static phrase next_name(header_cursor *in)
{
    phrase name = {0};
    const int64_t length = next_count(in, LONGEST_NAME);
    if (stream_take(&in->header->bytes, in->at, name.text, length) && !*name.text)
        refuse_header(in);
    in->at += round_up(length, 4);
    return name;
}

static const char *kept_name(header_cursor *in)
{
    const phrase name = next_name(in);
    return pool_text(&in->header->memory, name.text, strlen(name.text));
}

static int64_t next_list(header_cursor *in, uint64_t tag, double most)
{
    const uint64_t found = next_number(in, 4);
    const int64_t count = next_count(in, most);
    return found == tag || (!found && !count) ? count : refuse_header(in);
}

static number_format next_type(header_cursor *in, bool *is_text)
{
    static const number_format formats[] = {
        {SIGNED_NUMBER, 1},   {SIGNED_NUMBER, 1},   {UNSIGNED_NUMBER, 1}, {SIGNED_NUMBER, 2},
        {SIGNED_NUMBER, 4},   {REAL_NUMBER, 4},     {REAL_NUMBER, 8},     {UNSIGNED_NUMBER, 1},
        {UNSIGNED_NUMBER, 2}, {UNSIGNED_NUMBER, 4}, {SIGNED_NUMBER, 8},   {UNSIGNED_NUMBER, 8}};
    const int64_t type = next_bounded(in, 4, COUNT_OF(formats) - 1);
    if (!type) refuse_header(in);
    *is_text = type == TEXT_TYPE;
    return (number_format){formats[type].kind, formats[type].bytes, true};
}

/* With no visitor, it passes over them. */
static void next_attributes(header_cursor *in, netcdf_visitor *visit, void *to)
{
    stream *from = &in->header->bytes;
    for (int64_t left = next_list(in, ATTRIBUTE_LIST, MOST_ATTRIBUTES); left > 0 && !failed();
         left--) {
        const phrase name = next_name(in);
        bool is_text = false;
        const number_format format = next_type(in, &is_text);
        const int64_t count = next_count(in, MOST_ELEMENTS), start = in->at,
                      bytes = count * format.bytes;
        in->at += round_up(bytes, 4);
        if (!stream_reaches(from, (double)in->at) || !visit) continue;
        SCOPED_MEMORY char *data = allocate_zeroed(bytes + 1, 1);
        if (!data || !stream_take(from, start, data, bytes)) return;
        swap_to_native(format, data, count);
        visit(&(netcdf_attribute){name.text, is_text, format, count, data}, to);
    }
}

void visit_netcdf_attributes(netcdf_header *header, int64_t offset, netcdf_visitor *visit,
                             void *data)
{
    next_attributes(&(header_cursor){header, offset}, visit, data);
}

static void keep_attribute(const netcdf_attribute *one, void *to)
{
    if (one->is_text)
        set_text(to, one->name, one->data);
    else
        set_exact_numbers(to, one->name, one->format, one->count, one->data);
}

void read_netcdf_attributes(netcdf_header *header, int64_t offset, attributes *to)
{
    visit_netcdf_attributes(header, offset, keep_attribute, to);
}

static void next_variable(header_cursor *in)
{
    netcdf_header *header = in->header;
    const netcdf_dimension *dimensions = header->dimensions.items;
    netcdf_variable made = {kept_name(in)};
    made.axes = next_count(in, MOST_DIMENSIONS);
    made.dimensions = pool_allocate(&header->memory, made.axes, sizeof *made.dimensions);
    for (int64_t axis = 0; axis < made.axes && !failed(); axis++) {
        made.dimensions[axis] = next_count(in, (double)header->dimensions.count - 1);
        if (failed() || !dimensions[made.dimensions[axis]].is_unlimited) continue;
        made.has_records = axis == 0 || refuse_header(in);
    }
    made.attributes = in->at;
    next_attributes(in, NULL, NULL);
    made.format = next_type(in, &made.is_text);
    next_number(in, count_bytes(header)); /* its size, which may have overflowed */
    made.data = next_bounded(in, header->version == 1 ? 4 : 8, MOST_ELEMENTS);
    netcdf_variable *added = failed() ? NULL : list_extend(&header->variables, 1, sizeof *added);
    if (added) *added = made;
}

/* Of one record, if it has records. */
static double bytes_of(const netcdf_header *header, const netcdf_variable *one)
{
    const netcdf_dimension *dimensions = header->dimensions.items;
    double bytes = one->format.bytes;
    for (int64_t axis = one->has_records; axis < one->axes; axis++)
        bytes *= (double)dimensions[one->dimensions[axis]].size;
    return bytes;
}

/* Each variable's part of a record is padded to 4 bytes, unless it is the only one. A file that was
 * written as a stream leaves its records uncounted. */
static void measure_records(header_cursor *in, int64_t records, bool is_streamed)
{
    netcdf_header *header = in->header;
    double padded = 0, unpadded = 0, first = INFINITY;
    int64_t count = 0;
    FOR_ITEMS(const netcdf_variable, one, &header->variables) {
        if (one->data < in->at) refuse_header(in);
        if (!one->has_records) continue;
        unpadded = bytes_of(header, one);
        padded += 4 * ceil(unpadded / 4);
        first = fmin(first, (double)one->data);
        count++;
    }
    if (failed() || (padded > MOST_ELEMENTS && !refuse_header(in))) return;
    header->record_bytes = (int64_t)(count == 1 ? unpadded : padded);
    if (is_streamed && count)
        records =
            greatest(stream_finish(&header->bytes) - (int64_t)first, 0) / header->record_bytes;
    FOR_ITEMS(netcdf_dimension, one, &header->dimensions)
        if (one->is_unlimited) one->size = records;
    FOR_ITEMS(const netcdf_variable, one, &header->variables)
        if (records || !one->has_records)
            stream_reaches(
                &header->bytes,
                (double)one->data + bytes_of(header, one) +
                    (one->has_records ? (double)(records - 1) * (double)header->record_bytes : 0));
}

bool read_netcdf_header(const input_file *file, netcdf_header *header)
{
    *header = (netcdf_header){.version = file->head[3]};
    if (!stream_open(&header->bytes, &file->place)) return false;
    header_cursor in = {header, 4};
    const uint64_t records = next_number(&in, count_bytes(header));
    const bool is_streamed = records == UINT64_MAX >> (64 - 8 * count_bytes(header));
    if (!is_streamed && (double)records > MOST_ELEMENTS) refuse_header(&in);
    for (int64_t left = next_list(&in, DIMENSION_LIST, INT32_MAX); left > 0 && !failed(); left--) {
        const char *name = kept_name(&in);
        const int64_t size = next_count(&in, MOST_ELEMENTS);
        LIST_APPEND(&header->dimensions, netcdf_dimension, name, size, size == 0);
    }
    header->attributes = in.at;
    next_attributes(&in, NULL, NULL);
    for (int64_t left = next_list(&in, VARIABLE_LIST, INT32_MAX); left > 0 && !failed(); left--)
        next_variable(&in);
    if (!failed()) measure_records(&in, is_streamed ? 0 : (int64_t)records, is_streamed);
    return !failed();
}

void netcdf_header_free(netcdf_header *of)
{
    stream_free(&of->bytes);
    list_free(&of->dimensions);
    list_free(&of->variables);
    pool_free(&of->memory);
}
