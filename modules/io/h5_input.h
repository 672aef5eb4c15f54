/* Finds the value that a deck names in an HDF5 file. Each rank opens it by itself, read-only. */
#pragma once

#include "io/file_contents.h"

bool is_hdf5(const input_file *file);

/* In an open file: an array, a matrix or a record, and no axis's coordinates. */
bool stored_is_value(int64_t file, const char *path);

/* A record that is opened to be loaded is then complete. */
void open_hdf5(const input_file *file, file_contents *found);

/* Collective. Loads one of kerndeck's own in place of what the value held, with a new revision. */
void restore_value(const char *path, const char *dataset, value *result);
