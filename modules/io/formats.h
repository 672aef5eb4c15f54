/* The formats that `read` takes. A file's contents decide its format. */
#pragma once

#include "io/file_contents.h"

typedef struct {
    const char *name;
    bool (*is)(const input_file *file);
    void (*open)(const input_file *file, file_contents *found);

    /* Collective, for a text. Fills in the first value, which `open` has described, and any more.
     */
    void (*load)(const input_file *file, value *const *results);

    bool has_datasets, has_columns;
    bool needs_plain_file; /* neither gzipped nor in an archive */
} file_format;

/* Not collective. The file then stands for what is to be read in it: an archive for its member.
 * NULL after a failure. */
const file_format *find_format(input_file *file);

/* Collective. Fails unless all ranks have found the same. */
bool agree_on_format(const file_format *format);
