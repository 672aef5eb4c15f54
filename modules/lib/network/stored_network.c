#include "network/stored_network.h"

#include <math.h>
#include <string.h>

void describe_network(record *to, const network_shape *shape)
{
    set_attribute(&to->scalars, "widths", ATTRIBUTE_INTEGER, shape->layers + 1, shape->widths);
    set_integer(&to->scalars, "has_biases", !shape->lacks_biases);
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
        if (*width < (width < made.widths + widths->length - 1) || *width > WIDEST_LAYER)
            return (network_shape){0};
    const int64_t *has_biases = find_attribute(&of->scalars, "has_biases", ATTRIBUTE_INTEGER);
    made.lacks_biases = has_biases && !*has_biases;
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
    const int64_t layer = part / 2, *widths = of->widths + layer,
                  first = part_of_layer(of, DATA_PARALLEL, layer).first;
    if (part % 2 == 0)
        return (network_part){phrase_of("weights%ld", layer), shape_of(2, widths), first};
    return (network_part){phrase_of("biases%ld", layer), shape_of(1, widths + 1),
                          first + widths[0] * widths[1]};
}

void store_network(record *to, network *from)
{
    describe_network(to, &from->shape);
    const float *all = on_host(&from->weights, READ);
    for (int64_t k = 0; k < 2 * from->shape.layers && !failed();
         k += 1 + from->shape.lacks_biases) {
        const network_part part = part_of_network(&from->shape, k);
        store_whole(to, part.name.text, FLOAT32, part.sizes, all + part.first);
    }
}

network load_network(record *from)
{
    network made = {stored_network_shape(from)};
    if (!made.shape.widths[made.shape.layers])
        fail(BAD_INPUT, "what was stored has no network's widths");
    if (!all_ok()) return made;
    made.weights = buffer_of(weight_count(&made.shape, DATA_PARALLEL), sizeof(float));
    float *all = on_host(&made.weights, WRITE);
    for (int64_t k = 0; all_ok() && k < 2 * made.shape.layers; k += 1 + made.shape.lacks_biases) {
        const network_part part = part_of_network(&made.shape, k);
        load_whole(from, part.name.text, FLOAT32, part.sizes, all + part.first);
    }
    if (own_extremes(on_device(&made.weights, READ), FLOAT32, made.weights.count, NAN).others)
        fail(BAD_INPUT, "the model's weights are not all finite");
    return made;
}
