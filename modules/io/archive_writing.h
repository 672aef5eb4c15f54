/* Makes the copy from the source's structure and the spooled chunks, on the rank that has those. */
#pragma once

#include "io/archive_passes.h"

/* Fills in the variables' stored bytes and errors. Returns false if a write has failed, after which
 * HDF5 cannot close the file. */
bool write_archive(const archive_job *job, int64_t first_chunk, const char *path);

/* Reads the closed file: every chunk must be the one that was checked against the bound, and each
 * variable's first must also keep that bound when it comes through HDF5's own pipeline. */
void verify_archive(const archive_job *job, int64_t first_chunk, const char *path);
