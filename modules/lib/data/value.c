#include "data/value.h"

phrase kinds_text(int kinds)
{
    static const char *const names[] = {"dense", "sparse", "hierarchy"};
    phrase text = {0};
    for (int bit = 0; bit < COUNT_OF(names); bit++)
        if (kinds >> bit & 1) phrase_add(&text, "%s%s", *text.text ? " or " : "", names[bit]);
    return text;
}

bool value_has_shape(const value *of)
{
    return of->kind == SPARSE ? of->sparse.rows > 0 : of->dense.shape.axes > 0;
}

phrase value_text(const value *of)
{
    phrase text = kinds_text(of->kind);
    if (!value_has_shape(of))
        phrase_add(&text, ", sized when it is made");
    else if (of->kind == SPARSE)
        phrase_add(&text, " %ld x %ld", of->sparse.rows, of->sparse.columns);
    else
        phrase_add(&text, " %s %s", element_type_names[of->dense.type],
                   shape_text(of->dense.shape).text);
    return text;
}

bool require_square(step *self, int index)
{
    const argument *given = &self->arguments[index];
    const sparse *matrix = &given->value->sparse;
    return matrix->rows == matrix->columns ||
           refuse(self, index, "the matrix must be square, but '%s' is %ld x %ld", given->text,
                  matrix->rows, matrix->columns);
}

void value_free(value *of)
{
    dense_free(&of->dense);
    sparse_free(&of->sparse);
    record_free(&of->record);
    of->is_complete = false;
}
