/* A sparse matrix in an HDF5 group: anndata's, h5sparse's, MATLAB's, Octave's, or one that merely
 * has SciPy's parts. */
#pragma once

#include "io/file_contents.h"
#include "io/h5_attributes.h"

bool is_h5_sparse(hid_t group);
void open_h5_sparse(const input_file *file, hid_t group, file_contents *found);
