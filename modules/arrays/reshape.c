/* The operation `reshape`. The flat layout does not depend on the shape, so nothing else moves. */
#include "data/value.h"

enum { ARRAY, SHAPE };

static void plan(step *self)
{
    const dense *array = &self->arguments[ARRAY].value->dense;
    dense *result = &self->values[0]->dense;
    *result = dense_like(array);
    result->shape = shape_of(self->arguments[SHAPE].axes, self->arguments[SHAPE].sizes);
    if (shape_count(result->shape) != shape_count(array->shape))
        refuse(self, SHAPE, "the shape %s has %ld elements, but '%s' (%s) has %ld",
               shape_text(result->shape).text, shape_count(result->shape),
               self->arguments[ARRAY].text, shape_text(array->shape).text,
               shape_count(array->shape));
}

static void run(step *self)
{
    dense *result = &self->values[0]->dense;
    dense_lay_flat(result);
    copy_attributes(&result->labels.about, &self->arguments[ARRAY].value->dense.labels.about);
    buffer *flat = dense_flat_data(&self->arguments[ARRAY].value->dense, &result->data);
    if (flat != &result->data) result->data = buffer_copy(flat);
    self->values[0]->is_complete = all_ok();
}

const operation reshape_operation = {
    .name = "reshape",
    .help = "Give an array another shape, keeping its elements in C order",
    .labels_its_results = true,
    .keys =
        {
            [ARRAY] = {"array", KEY_VALUE, "the array", .kinds = DENSE},
            [SHAPE] = {"shape", KEY_SIZES, "the new size of each axis", .least = 1,
                       .greatest = MOST_AXES},
        },
    .values = {{"result", "the reshaped array", DENSE}},
    .phases = {"copy"},
    .plan = plan,
    .run = run,
};
