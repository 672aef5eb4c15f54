/* Octave keeps a variable as a group with the datasets `type` and `value`. A struct's value is a
 * group of such variables. */
#pragma once

#include "io/h5_attributes.h"

/* Empty if the object is no such variable. */
phrase octave_type(hid_t object);

bool is_octave_struct(const char *type);

/* Refuses a type that is neither an array of real numbers or integers nor a sparse matrix. */
bool check_octave_type(hid_t variable);

/* Puts /value after each struct of a path, and takes one off its end. */
phrase octave_path(hid_t file, const char *path);
