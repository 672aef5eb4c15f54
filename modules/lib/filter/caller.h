/* The HDF5 library that has called the filter. A process may hold several, as Python's wheels each
 * bring their own, and an identifier means something only to the one that made it. So the filter
 * links none, and needs no header: what it uses has been the same since HDF5 1.10. */
#pragma once

#include "filter/parameters.h"

typedef int64_t hdf5_identifier;

typedef struct {
    void *handle;
} hdf5_library;

/* The one that holds this code. */
hdf5_library hdf5_library_at(const void *return_address);
void hdf5_library_free(hdf5_library *of);

/* Reads the filter's words from a dataset's creation list, adds its type, its chunks and its fill,
 * and stores them there again. Fails if the filter does not suit the dataset. */
void complete_parameters(hdf5_library hdf5, hdf5_identifier creation, hdf5_identifier type);

void push_hdf5_error(hdf5_library hdf5, const char *message);
