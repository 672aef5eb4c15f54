/* Reads what describes a dataset: its attributes, and the dimension scales of HDF5 and netCDF-4. */
#pragma once

#include "io/h5_attributes.h"

bool is_h5_scale(hid_t object);
void load_h5_labels(hid_t dataset, bool is_packed, dense *array);
