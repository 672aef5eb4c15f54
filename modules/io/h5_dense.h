/* A dense array in an HDF5 dataset: plain, netCDF's, MATLAB's or Octave's. */
#pragma once

#include "io/file_array.h"
#include "io/h5_attributes.h"

/* Without its labels. */
bool open_h5_array(const input_file *file, hid_t dataset, bool is_column_major, file_array *array);

/* Refuses what MATLAB has marked as anything but numbers. */
bool check_matlab_class(hid_t object);

/* For conventions_of(). Those that cannot be read as a few numbers are kept as text. */
attributes h5_convention_attributes(hid_t dataset);
