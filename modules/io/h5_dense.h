/* Reads a dense array from an HDF5 dataset: plain, packed in the netCDF way, or MATLAB's. */
#pragma once

#include "io/h5_attributes.h"

void describe_h5_dense(hid_t dataset, dense *array);
void load_h5_dense(hid_t dataset, dense *array);
