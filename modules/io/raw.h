/* Raw binary, which has no header and is known by its keys. */
#pragma once

#include "io/input_file.h"

/* Ends with NULL. */
extern const char *const raw_type_names[];

bool is_raw(const input_file *file);
void describe_raw(const input_file *file, value *result);
void load_raw(const input_file *file, value *result);
