/* Makes one dense value of the arrays in one file or several: joined along their first axis, cut to
 * a region, and in one type with one fill value. */
#pragma once

#include "io/formats.h"

typedef struct {
    input_file file;
    const file_format *format;
    int stored_size; /* of an element, if the file is binary */
    value value;     /* described; or all of it, if its format has `load` and that has run */
} file_part;

/* The whole of which the value is a region. Not collective. */
dense describe_joined(const file_part *parts, int64_t count);

/* Gives an array another type, and a fill value that suits it. */
void change_type(dense *array, element_type type);

/* Collective. Fills in an array that has the region's shape. A `mark` other than NaN is missing
 * too. A streamed array gets its labels, and a source that reads the files as it is asked. */
void load_joined(file_part *parts, int64_t count, box region, double mark, context *run,
                 dense *array);
