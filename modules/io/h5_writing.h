/* The pieces of an output file. A failed call records a failure of the step. */
#pragma once

#include "io/h5_attributes.h"

/* Objects keep the order in which they were made, and carry no time stamps. */
h5_id h5_creation_list(hid_t class);

/* On one rank, for a file that is closed and does not yet have its name. */
hid_t h5_reopen(const char *path);

h5_id h5_create_group(hid_t parent, const char *path);

/* Opens it, and first makes it and those above it unless they are there. */
h5_id h5_require_group(hid_t file, const char *path);

h5_id h5_create_dataset(hid_t parent, const char *path, hid_t type, shape of);

/* One that takes no space, and reads as this element everywhere. */
h5_id h5_create_constant(hid_t parent, const char *path, hid_t type, shape of, const void *element);

/* With the attribute _FillValue, if it has a fill. */
h5_id h5_create_array(hid_t parent, const char *path, const dense *array);

/* The same for one that is never written, and reads as missing everywhere. */
h5_id h5_create_template(hid_t parent, const char *path, const dense *array);
