/* An unstructured mesh with values on it, as XDMF for ParaView and VisIt. */
#pragma once

#include "io/netcdf_export.h"
#include "io/paths.h"

#include <stdio.h>

/* Ends with NULL. */
extern const char *const cell_type_names[];

enum { FIND_CELL_TYPE = -1 };

typedef struct {
    dense *points, *cells;
    int cell_type; /* a position in cell_type_names */
    const named_field *fields;
    int field_count;
} mesh;

/* The HDF5 file beside an .xdmf one that holds its arrays; empty for any other path. */
path_text companion_of(const char *path);

/* For a plan, from the shapes alone. */
bool check_mesh(const mesh *of, const char *path);

/* Collective. Writes the arrays to one file, and to `text` on rank 0 a description that expects
 * them beside `path`. */
void export_mesh(const mesh *of, const char *path, const char *arrays_path, FILE *text);
