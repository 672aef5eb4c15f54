#include "mgard/hierarchy.h"

#include <float.h>
#include <math.h>
#include <string.h>
#include <zlib.h>

const char *const norm_names[] = {"max", "rms", NULL};

static int64_t checksum_of_coordinates(const dense *field)
{
    uint64_t sum = 0;
    for (int axis = 0; axis < field->shape.axes; axis++) {
        const axis_label *label = &field->labels.axes[axis];
        if (label->coordinates)
            sum = crc32_z(sum, label->coordinates,
                          field->shape.sizes[axis] * element_size(label->type));
    }
    return (int64_t)sum;
}

void set_method(record *of, block_method method)
{
    set_text(&of->scalars, "method", method == PROGRESSIVE ? "refactor" : "compress");
}

block_method method_of(const record *stored)
{
    const char *name = find_attribute(&stored->scalars, "method", ATTRIBUTE_TEXT);
    return name && strcmp(name, "refactor") == 0 ? PROGRESSIVE : CLOSED_LOOP;
}

static int64_t payload_bytes(const hierarchy_parts *of)
{
    return of->spilled ? of->spilled->held.count : of->payload.bytes.count;
}

void add_stream(hierarchy_parts *to, int64_t entry, const bit_writer *stream)
{
    ((block_entry *)to->entries.items)[entry].offset = payload_bytes(to);
    if (to->spilled)
        scratch_append(to->spilled, stream->bytes.items, stream->bytes.count);
    else
        put_bytes(&to->payload, stream->bytes.items, stream->bytes.count);
}

void hierarchy_parts_free(hierarchy_parts *of)
{
    list_free(&of->entries);
    bit_writer_free(&of->payload);
    if (of->spilled) of->spilled->interface.close(&of->spilled->interface);
}

int64_t store_hierarchy(value *made, const hierarchy_facts *facts, block_method method,
                        hierarchy_parts *own)
{
    list *entries = &own->entries;
    attributes *scalars = &made->record.scalars;
    set_integer(scalars, "format_version",
                facts->keeps_zeros ? HIERARCHY_VERSION : PLAIN_HIERARCHY);
    if (!isnan(facts->pointwise_error))
        set_real(scalars, "pointwise_error", facts->pointwise_error);
    set_method(&made->record, method);
    set_text(scalars, "norm", norm_names[facts->norm]);
    set_real(scalars, "tolerance", facts->tolerance);
    set_attribute(scalars, "range", ATTRIBUTE_REAL, 2, (double[]){facts->least, facts->greatest});
    set_attribute(scalars, "block_shape", ATTRIBUTE_INTEGER, facts->cut.whole.axes,
                  facts->cut.sides);
    set_integer(scalars, "coordinates_checksum", checksum_of_coordinates(&made->dense));

    const int64_t before = comm_sum_before(payload_bytes(own));
    for (int64_t i = 0; i < entries->count; i++)
        ((block_entry *)entries->items)[i].offset += before;
    const int64_t bytes =
        comm_sum(payload_bytes(own) + entries->count * (int64_t)sizeof(block_entry));
    entries->count *= 2;
    SCOPED(buffer) index = buffer_from_list(entries, sizeof(int64_t));
    SCOPED(buffer) streams =
        own->spilled ? buffer_of(payload_bytes(own), 1) : buffer_from_list(&own->payload.bytes, 1);
    record_add_parts(&made->record, "index", INT64, &index);
    record_add_parts(&made->record, "payload", UINT8, &streams);
    if (own->spilled && !failed()) {
        own->spilled->held.first = before;
        record_array(&made->record, "payload")->source = &own->spilled->interface;
        own->spilled = NULL;
    }
    return bytes + coordinate_bytes(&made->dense.labels, made->dense.shape);
}

bool open_hierarchy(value *stored, hierarchy_facts *facts)
{
    const attributes *scalars = &stored->record.scalars;
    const int64_t *version = find_list(scalars, "format_version", ATTRIBUTE_INTEGER, 1);
    if (version && *version > HIERARCHY_VERSION)
        return fail(BAD_INPUT,
                    "the hierarchy has format version %ld, and this kerndeck reads up to %d",
                    *version, HIERARCHY_VERSION);
    const shape whole = stored->dense.shape;
    const char *norm = find_attribute(scalars, "norm", ATTRIBUTE_TEXT);
    const double *tolerance = find_list(scalars, "tolerance", ATTRIBUTE_REAL, 1),
                 *ends = find_list(scalars, "range", ATTRIBUTE_REAL, 2);
    const int64_t *sides = find_list(scalars, "block_shape", ATTRIBUTE_INTEGER, whole.axes);
    const int64_t *checksum = find_list(scalars, "coordinates_checksum", ATTRIBUTE_INTEGER, 1);
    const dense *index = record_array(&stored->record, "index"),
                *payload = record_array(&stored->record, "payload");
    if (!version || !norm || !tolerance || !ends || !sides || !checksum || !index || !payload)
        return expect_intact(false, "a part of it is missing");
    *facts = (hierarchy_facts){
        .norm = strcmp(norm, norm_names[NORM_RMS]) == 0, ends[0], ends[1], *tolerance};
    return expect_intact(cut_with(&facts->cut, whole, sides) && index->type == INT64 &&
                             payload->type == UINT8 && index->shape.axes == 1 &&
                             index->shape.sizes[0] == 2 * shape_count(facts->cut.counts),
                         "its index does not fit its shape") &&
           expect_intact(*checksum == checksum_of_coordinates(&stored->dense),
                         "the checksum of its coordinates does not match");
}

static void read_payload(void *stored, range part, void *to)
{
    record_read(stored, "payload", part, to);
}

byte_source payload_of(record *stored)
{
    return (byte_source){shape_count(record_array(stored, "payload")->shape), read_payload, stored};
}

range head_of_block(record *of, int64_t number)
{
    block_entry entry = {0};
    record_read(of, "index", (range){2 * number, 2}, &entry);
    return (range){entry.offset, entry.head_bytes};
}

/* By halves, since the range of float64 values may itself overflow. */
double asked_tolerance(const argument errors[2], const hierarchy_facts *facts)
{
    const double range = facts->greatest - facts->least;
    if (!errors[0].set) return errors[1].set ? errors[1].real : -1;
    return fmin(isfinite(range) ? errors[0].real * range
                                : errors[0].real * (facts->greatest / 2 - facts->least / 2) * 2,
                DBL_MAX);
}

void refuse_both_errors(step *self, int first_key)
{
    if (self->arguments[first_key].set && self->arguments[first_key + 1].set)
        refuse(self, first_key + 1,
               "give relative_error or absolute_error, not both; an override can drop one, as in "
               "relative_error=null");
}
