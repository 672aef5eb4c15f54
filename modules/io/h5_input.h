/* Finds the value that a deck names in an HDF5 file. Each rank opens it by itself, read-only. */
#pragma once

#include "io/input_file.h"

bool is_hdf5(const input_file *file);

/* In an open file: an array, a matrix or a record, and no axis's coordinates. */
bool stored_is_value(int64_t file, const char *path);

void describe_hdf5(const input_file *file, value *result);
void load_hdf5(const input_file *file, value *result);

/* Collective. Both, in place of what the value held, and with a new revision. */
void restore_value(const input_file *file, value *result);
