/* Finds the value that a deck names in an HDF5 file. Each rank opens it by itself, read-only. */
#pragma once

#include "io/input_file.h"

bool is_hdf5(const input_file *file);
void describe_hdf5(const input_file *file, value *result);
void load_hdf5(const input_file *file, value *result);
