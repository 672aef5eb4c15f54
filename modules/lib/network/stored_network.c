#include "network/stored_network.h"

#include <string.h>

void store_whole(record *to, const char *name, element_type type, shape sizes, const void *elements)
{
    dense *array = record_add(to, name, type, sizes);
    void *own = array ? on_host(&array->data, WRITE) : NULL;
    if (own && array->data.count)
        memcpy(own,
               (const char *)elements + own_share(shape_count(sizes)).first * element_size(type),
               buffer_bytes(&array->data));
}

void load_whole(record *from, const char *name, element_type type, shape sizes, void *elements)
{
    const dense *array = record_array(from, name);
    if (!array || array->type != type || !shapes_equal(array->shape, sizes))
        fail(BAD_INPUT, "what was stored has no %s array '%s' of %s", element_type_names[type],
             name, shape_text(sizes).text);
    const range own = own_share(shape_count(sizes));
    if (!failed()) record_read(from, name, own, (char *)elements + own.first * element_size(type));
    if (all_ok()) comm_share_parts(elements, own, element_size(type));
}

void describe_network(record *to, const network_shape *shape)
{
    set_attribute(&to->scalars, "widths", ATTRIBUTE_INTEGER, shape->layers + 1, shape->widths);
}

network_shape stored_network_shape(const record *of)
{
    const attribute *widths = attribute_named(&of->scalars, "widths");
    network_shape made = {0};
    if (!widths || widths->type != ATTRIBUTE_INTEGER || widths->length < 2 ||
        widths->length > MOST_LAYERS + 1)
        return made;
    memcpy(made.widths, widths->data, widths->length * sizeof *made.widths);
    FOR_ALL(width, made.widths, widths->length)
        if (*width < 1 || *width > 1 << 24) return (network_shape){0};
    made.layers = widths->length - 1;
    return made;
}

/* Each layer's weights, and then its biases. */
typedef struct {
    phrase name;
    shape sizes;
    int64_t first;
} network_part;

static network_part part_of_network(const network_shape *of, int64_t part)
{
    const int64_t layer = part / 2, *widths = of->widths + layer, first = weights_before(of, layer);
    if (part % 2 == 0)
        return (network_part){phrase_of("weights%ld", layer), shape_of(2, widths), first};
    return (network_part){phrase_of("biases%ld", layer), shape_of(1, widths + 1),
                          first + widths[0] * widths[1]};
}

void store_network(record *to, network *from)
{
    describe_network(to, &from->shape);
    const float *all = on_host(&from->weights, READ);
    for (int64_t k = 0; k < 2 * from->shape.layers && !failed(); k++) {
        const network_part part = part_of_network(&from->shape, k);
        store_whole(to, part.name.text, FLOAT32, part.sizes, all + part.first);
    }
}

network load_network(record *from)
{
    network made = {stored_network_shape(from)};
    if (!made.shape.layers) fail(BAD_INPUT, "what was stored has no network's widths");
    made.weights = buffer_of(weights_before(&made.shape, made.shape.layers), sizeof(float));
    float *all = on_host(&made.weights, WRITE);
    for (int64_t k = 0; all_ok() && k < 2 * made.shape.layers; k++) {
        const network_part part = part_of_network(&made.shape, k);
        load_whole(from, part.name.text, FLOAT32, part.sizes, all + part.first);
    }
    return made;
}
