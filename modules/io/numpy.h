/* NumPy's .npy, and the .npz archives of SciPy's save_npz. */
#pragma once

#include "io/file_contents.h"

bool is_npy(const input_file *file);
void open_npy(const input_file *file, file_contents *found);

void open_sparse_npz(const input_file *file, file_contents *found);

/* All that comes before the elements of an array in C order. The type is NumPy's, such as <f8. */
list npy_header(const char *type, shape of);
