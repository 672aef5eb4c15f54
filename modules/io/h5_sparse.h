/* Reads a sparse matrix from an HDF5 group: anndata's CSR or CSC, or MATLAB 7.3's CSC. */
#pragma once

#include "data/sparse.h"
#include "io/h5_attributes.h"

bool is_h5_sparse(hid_t group);
void describe_h5_sparse(hid_t group, sparse *matrix);
void load_h5_sparse(hid_t group, sparse *matrix);
