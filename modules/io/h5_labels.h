/* Reads what describes a dataset: its attributes, and the dimension scales of HDF5 and netCDF-4. */
#pragma once

#include "io/h5_dense.h"

bool is_h5_scale(hid_t object);
void load_h5_labels(const input_file *file, file_array *array);
