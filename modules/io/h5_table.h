/* A table is a group with a dataset for each column. Texts have a fixed length, since parallel HDF5
 * writes no others. */
#pragma once

#include "data/table.h"
#include "io/h5.h"

int64_t h5_table_bytes(const table *of);

/* Collective. */
void write_h5_table(hid_t parent, const char *path, const table *of);

void read_h5_table(hid_t group, table *made);
