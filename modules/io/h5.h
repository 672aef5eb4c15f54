/* What reading and writing HDF5 have in common. */
#pragma once

#include "core/number_format.h"
#include "data/dense.h"

#include <hdf5.h>

/* Any HDF5 identifier, for SCOPED. */
typedef hid_t h5_id;
void h5_id_free(const h5_id *id);

/* File access without HDF5's locks, which fail on NFS, and with its error printing turned off. */
h5_id h5_access(void);

/* Passes on an HDF5 call's result. If that is an error, fails with the library's deepest cause. */
int64_t h5_checked(int64_t result, exit_code code, const char *doing);

int64_t h5_written(int64_t result);

hid_t h5_memory_type(element_type type);

/* In this machine's order. */
hid_t h5_type_of(number_format format);

/* The type that a stored number is read as. */
element_type h5_element_type(hid_t stored);

/* A record's group has its type as the attribute `kind`, and `format`, to tell it from a user's. */
#define RECORD_TYPE "kind"
#define RECORD_MARK "format"
#define RECORD_MARK_TEXT "kerndeck"

/* If the record stands for a field: a dataset that is never written, and describes that. */
#define RECORD_FIELD "field"
#define RECORD_TEMPLATE RECORD_FIELD "/template"
#define TEMPLATE_NOTE "kerndeck_decoding"

/* How netCDF-4 starts the name of a scale that holds no coordinates. */
#define NETCDF_BARE_DIMENSION "This is a netCDF dimension but not a netCDF variable."

/* And that of a variable which shares its name with a dimension that it is not. */
#define NETCDF_RENAMED "_nc4_non_coord_"

typedef enum { H5_READING, H5_WRITING } h5_direction;

/* Not collective. Moves a box of a dataset to or from contiguous memory, in pieces below 2 GiB. */
void h5_transfer(h5_direction direction, hid_t dataset, box part, hid_t memory_type, void *memory);

/* The same, where the box's axes are these of the dataset's, rising, and its others have size 1. */
void h5_transfer_along(h5_direction direction, hid_t dataset, const int *axes, int axis_count,
                       box part, hid_t memory_type, void *memory);

/* The same for a range of a dataset with one axis. */
void h5_transfer_range(h5_direction direction, hid_t dataset, range part, hid_t memory_type,
                       void *memory);

/* HDF5 takes over 6 kB for each chunk that one read meets, however small that is. */
enum { MOST_CHUNKS_A_READ = 512 };

/* Reads a box that is not empty, of any number of axes, into the corner of an array with these
 * sides. */
void h5_read_slab(hid_t dataset, hid_t type, const hsize_t *start, const hsize_t *counts,
                  const hsize_t *sides, void *memory);
