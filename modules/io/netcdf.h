/* A variable of a classic netCDF file, just as it would be read from netCDF-4. */
#pragma once

#include "io/file_contents.h"

void open_netcdf(const input_file *file, file_contents *found);
