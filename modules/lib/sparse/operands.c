#include "sparse/operands.h"

#include "sparse/conversions.h"

#include <math.h>

bool require_dense_or_vector(step *self, int index)
{
    const argument *given = &self->arguments[index];
    return !given->value || given->value->kind == DENSE ||
           is_vector_shape(value_shape(given->value)) ||
           refuse(self, index, "%s must be a dense value or a vector, but '%s' is %s",
                  self->keys[index].name, given->text, value_text(given->value).text);
}

sparse square_operand(step *self, int index)
{
    const argument *given = &self->arguments[index];
    const shape sizes = value_shape(given->value);
    if (sizes.axes != 2 || sizes.sizes[0] != sizes.sizes[1])
        refuse(self, index, "the matrix must be square, but '%s' is %s", given->text,
               shape_text(sizes).text);
    if (given->value->kind == SPARSE) return given->value->sparse;
    return (sparse){sizes.sizes[0], sizes.sizes[0], .planned_entries = (double)shape_count(sizes)};
}

dense *dense_operand(value *given, dense *spare)
{
    if (given->kind == DENSE) return &given->dense;
    *spare = (dense){FLOAT64, value_shape(given)};
    spare->layout = layout_of_rows(spare->shape, &given->sparse.by_rows);
    spare->data = rows_from_sparse(&given->sparse);
    return spare;
}

sparse *sparse_operand(value *given, sparse *spare)
{
    if (given->kind == SPARSE) return &given->sparse;
    SCOPED(dense) reals = dense_widened(&given->dense);
    reals.fill = NAN;
    dense_mark_as_fill(&reals, given->dense.fill);
    const int64_t *sizes = reals.shape.sizes;
    const partition even = even_partition(sizes[0]);
    SCOPED(layout) by_rows = layout_of_rows(reals.shape, &even);
    SCOPED(buffer) moved = {0};
    *spare = sparse_from_rows(sizes[0], sizes[1],
                              on_device(dense_data_in(&reals, &by_rows, &moved), READ));
    return spare;
}
