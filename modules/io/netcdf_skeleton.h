/* A classic netCDF file as netCDF-4 would lay it out, in an HDF5 file in memory. Its datasets have
 * their types, dimensions and attributes, and no data. */
#pragma once

#include "io/h5.h"
#include "io/netcdf_header.h"

/* Its last datasets are the variables, in their order. */
h5_id netcdf_skeleton(netcdf_header *header);
