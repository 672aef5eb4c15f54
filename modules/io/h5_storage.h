/* What must hold for a dataset's stored numbers to be read as they were written. */
#pragma once

#include "io/h5_attributes.h"

/* Refuses a dataset whose filter is missing, or a virtual one whose source is. Returns whether a
 * read may leave some elements as they were, since they were never written. */
bool check_h5_storage(hid_t dataset);
