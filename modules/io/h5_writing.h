/* The pieces of an output file. A failed call records a failure of the step. */
#pragma once

#include "io/h5.h"

int64_t h5_written(int64_t result);

/* Objects keep the order in which they were made, and carry no time stamps. */
h5_id h5_creation_list(hid_t class);

/* On one rank, for a file that is closed and does not yet have its name. */
hid_t h5_reopen(const char *path);

h5_id h5_create_group(hid_t parent, const char *path);
h5_id h5_create_dataset(hid_t parent, const char *path, hid_t type, shape of);

/* With the attribute _FillValue, if it has a fill. */
h5_id h5_create_array(hid_t parent, const char *path, const dense *array);

void h5_write_attribute(hid_t object, attribute one);
void h5_write_attributes(hid_t object, const attributes *all);
