#include "io/formats.h"

#include "io/boeing.h"
#include "io/h5_input.h"
#include "io/market.h"
#include "io/raw.h"

#include <stdio.h>
#include <string.h>

static bool is_classic_netcdf(const input_file *file)
{
    char start[4] = "";
    FILE *stream = fopen(file->path, "rb");
    const bool is_read = stream && fread(start, 1, sizeof start, stream) == sizeof start;
    if (stream) fclose(stream);
    return is_read && memcmp(start, "CDF", 3) == 0 && start[3] >= 1 && start[3] <= 5;
}

static void refuse_classic_netcdf(const input_file *file, value *result)
{
    (void)result;
    fail(BAD_INPUT,
         "%s: is classic netCDF; convert it to netCDF-4 with: nccopy -k nc4 OLD.nc NEW.nc",
         file->path);
}

/* Matrix Market takes whatever is left, and says what is wrong with it. */
const file_format file_formats[] = {
    {"classic netCDF", is_classic_netcdf, refuse_classic_netcdf, refuse_classic_netcdf,
     .has_datasets = true},
    {"HDF5", is_hdf5, describe_hdf5, load_hdf5, .has_datasets = true},
    {"raw binary", is_raw, describe_raw, load_raw},
    {"Harwell-Boeing", is_boeing, describe_boeing, load_boeing},
    {"Matrix Market", NULL, describe_market, load_market},
};

int find_format(const input_file *file)
{
    int index = 0;
    while (file_formats[index].is && !file_formats[index].is(file)) index++;
    return index;
}
