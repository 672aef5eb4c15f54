/* Opens a record in an HDF5 group. Its arrays stay in the file, and are read a part at a time. */
#pragma once

#include "io/h5_attributes.h"
#include "io/input_file.h"

void open_h5_record(hid_t group, record *made);

bool is_h5_record(hid_t group);

/* To be loaded, it is opened too. */
void describe_h5_record(const input_file *file, hid_t group, value *result);
