/* What must hold for a dataset's stored numbers to be read as they were written. */
#pragma once

#include "io/h5_attributes.h"

/* Whether a read may leave some elements as they were, since they were never written. */
bool may_have_holes(hid_t dataset, hid_t creation);

/* Refuses a dataset whose filter is missing, or a virtual one whose source is. Returns the same. */
bool check_h5_storage(hid_t dataset);

/* The executable holds the plug-in's code, and runs it on its own device. */
void register_own_filter(void);
