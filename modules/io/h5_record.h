/* Opens a record in an HDF5 group. Its arrays stay in the file, and are read a part at a time. */
#pragma once

#include "data/value.h"
#include "io/h5_attributes.h"

void open_h5_record(hid_t group, record *made);

bool is_h5_record(hid_t group);
void describe_h5_record(hid_t group, value *result);
void load_h5_record(hid_t group, value *result);
