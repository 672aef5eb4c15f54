/* What a format's `open` finds. That reads only headers, and is not collective. */
#pragma once

#include "io/file_matrix.h"

typedef struct {
    value value;        /* described; it has no shape if only loading will tell */
    file_array array;   /* if it has `read` */
    file_matrix matrix; /* if it has a form */
} file_contents;

static inline void file_contents_free(file_contents *of)
{
    value_free(&of->value);
    file_array_free(&of->array);
    file_matrix_free(&of->matrix);
}

/* Once the array is open. */
static inline void describe_by_array(file_contents *found)
{
    found->value = (value){DENSE, .dense = dense_like(&found->array.described)};
}

static inline value take_description(file_contents *from)
{
    const value taken = from->value;
    from->value = (value){0};
    return taken;
}
