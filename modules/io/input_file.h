/* What a format's reader is given. Each format has three functions of it: `is` and `describe` look
 * only at the header and are not collective; `load` is collective, and fills in the value so
 * described. */
#pragma once

#include "data/value.h"

#define FILE_HAS_CHANGED "the file has changed since the job started"

typedef struct {
    const char *path;
    const char *dataset; /* may be NULL, if the file holds only one */
    shape raw_shape;     /* no axes unless the file is raw binary */
    int raw_type;        /* a position in raw_type_names */
} input_file;
