/* MATLAB's files of versions 5 to 7. Those of 7.3 are HDF5. */
#pragma once

#include "io/file_contents.h"

bool is_matlab(const input_file *file);
void open_matlab(const input_file *file, file_contents *found);
