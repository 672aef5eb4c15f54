#include "io/formats.h"

#include "io/boeing.h"
#include "io/delimited.h"
#include "io/edge_list.h"
#include "io/h5_input.h"
#include "io/market.h"
#include "io/matlab.h"
#include "io/members.h"
#include "io/netcdf.h"
#include "io/netcdf_header.h"
#include "io/numpy.h"
#include "io/petsc.h"
#include "io/raw.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Raw binary may start with anything, so only the longest signatures come before it. */
enum { HDF5, NETCDF, RAW, SCIPY, FIRST_TEXT = SCIPY + 4 };

static const file_format formats[] = {
    [HDF5] = {"HDF5", is_hdf5, open_hdf5, .has_datasets = true, .needs_plain_file = true},
    [NETCDF] = {"classic netCDF", is_netcdf, open_netcdf, .has_datasets = true},
    [RAW] = {"raw binary", is_raw, open_raw},
    [SCIPY] = {"SciPy's .npz", NULL, open_sparse_npz},
    {"NumPy's .npy", is_npy, open_npy},
    {"MATLAB", is_matlab, open_matlab, .has_datasets = true, .needs_plain_file = true},
    {"PETSc binary", is_petsc, open_petsc, .has_datasets = true},
    [FIRST_TEXT] = {"Matrix Market", is_market, open_market, load_market},
    {"an edge list", is_edge_list, open_edge_list, load_edge_list, .has_columns = true},
    {"Harwell-Boeing", is_boeing, open_boeing, load_boeing},
    {"a table", is_table, open_table, load_table, .has_columns = true},
};

static bool is_readable(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0 || access(path, R_OK) != 0)
        return fail(BAD_INPUT, "cannot be opened: %s", strerror(errno));
    return S_ISREG(file.st_mode) || fail(BAD_INPUT, "is a %s, not a file",
                                         S_ISDIR(file.st_mode) ? "folder" : "pipe or device");
}

static bool is_text(const input_file *file)
{
    for (int64_t i = 0; i < file->head_bytes; i++)
        if ((uint8_t)file->head[i] < '\t') return false;
    return true;
}

/* What is known by its start, and not read. */
static bool check_start(const input_file *file)
{
    static const char *const known[][2] = {
        {"\x89HDF", "is HDF5, which cannot be read compressed or in an archive; unpack it first"},
        {"\xFF\xFE", "is UTF-16; save it as UTF-8 or ASCII"},
        {"\xFE\xFF", "is UTF-16; save it as UTF-8 or ASCII"},
        {"# Created by Octave", "is Octave's text; save it with -v7 or -hdf5"},
        {"\xD0\xCF\x11\xE0", "is a workbook; save its sheet as CSV"},
        {"BZh9", "is packed with bzip2; unpack it first"},
        {"\xFD"
         "7zXZ",
         "is packed with xz; unpack it first"},
        {"\x28\xB5\x2F\xFD", "is packed with zstd; unpack it first"},
    };
    for (int i = 0; i < COUNT_OF(known); i++)
        if (head_starts_with(file, known[i][0])) return fail(BAD_INPUT, "%s", known[i][1]);
    return file->head_bytes || fail(BAD_INPUT, "the file is empty");
}

static const file_format *first_of(const input_file *file, int from, int to)
{
    for (int i = from; i < to && !failed(); i++)
        if (formats[i].is && formats[i].is(file)) return &formats[i];
    return NULL;
}

static const file_format *identify(input_file *file)
{
    if (!is_readable(file->place.file.path)) return NULL;
    read_head(file);
    const file_format *found = first_of(file, HDF5, SCIPY);
    if (found || failed()) return found;
    unpack_head(file);
    if (!failed() && is_archive(file) && !choose_member(file)) return &formats[SCIPY];
    file->table.is_demanded |= is_named(file, ".csv") || is_named(file, ".tsv");
    if (failed() || !check_start(file)) return NULL;
    found = first_of(file, NETCDF, is_text(file) ? COUNT_OF(formats) : FIRST_TEXT);
    if (!found)
        fail(BAD_INPUT, "is of no known format. Those read are HDF5, netCDF, NumPy's .npy and "
                        ".npz, MATLAB 5 to "
                        "7.3, PETSc binary, Matrix Market, Harwell-Boeing, tables and edge lists "
                        "of text, zip and "
                        "tar archives, and raw binary, which needs shape and dtype");
    else if (found->needs_plain_file && (file->place.file.is_gzipped || *file->place.member.text))
        fail(BAD_INPUT, "is %s, which cannot be read compressed or in an archive; unpack it first",
             found->name);
    return found;
}

const file_format *find_format(input_file *file)
{
    const file_format *found = identify(file);
    locate_in_file(file);
    return failed() ? NULL : found;
}

bool agree_on_format(const file_format *format)
{
    if (!all_ok()) return false;
    if (comm_min(format - formats) != format - formats) fail(BAD_INPUT, FILE_HAS_CHANGED);
    return all_ok();
}
