/* Raw binary, which has no header and is known by its keys. */
#pragma once

#include "io/file_contents.h"

/* Ends with NULL. */
extern const char *const raw_type_names[];

number_format raw_format_of(int64_t type, bool is_big_endian);

bool is_raw(const input_file *file);
void open_raw(const input_file *file, file_contents *found);
