/* Writes arrays as the variables of a netCDF-4 file. */
#pragma once

#include "data/dense.h"

typedef struct {
    const char *name;
    dense *array;
} named_field;

bool check_netcdf_name(const char *name);

/* Collective. Axes that are alike in name, size and coordinates become one dimension. */
void export_netcdf(const char *path, const named_field *fields, int count);
