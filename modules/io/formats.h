/* The formats that `read` takes. A file's contents decide its format, never its name. */
#pragma once

#include "io/input_file.h"

typedef struct {
    const char *name;
    bool (*is)(const input_file *file);
    void (*describe)(const input_file *file, value *result);
    void (*load)(const input_file *file, value *result);
    bool has_datasets;
} file_format;

extern const file_format file_formats[];

/* The first that the file has, as a position in the table. */
int find_format(const input_file *file);
