/* Writes an HDF5 file from all ranks. Every call is collective, and takes the same names and
 * attributes on each rank. A rank that has failed still joins in, so that none is left waiting.
 *
 * HDF5 cannot close a file once a write to it has failed: it hangs or crashes. So space is reserved
 * before each write. If that fails, the file is still sound; if a write fails, it is abandoned. */
#pragma once

#include "data/table.h"
#include "data/value.h"
#include "io/copying.h"

typedef struct {
    int64_t file; /* an HDF5 identifier; 0 when closed */
    const char *path;
    int folder;         /* a descriptor, while the file is open under an alias; else 0 */
    int64_t most_bytes; /* a bound on its size */
    int64_t reserved;   /* on disk so far; creating and closing the file both give that back */
    list unfinished;    /* values that finishing.h completes */
} output;

bool output_create(output *out, const char *path);

/* Makes a group and those above it, unless they are there, and gives it attributes. */
void output_group(output *out, const char *path, const attributes *all);

/* Adds a short text attribute to a group, if that exists. It uses room that is always kept spare,
 * so a job can say how it ended on a full disk. */
void output_remark(output *out, const char *path, const char *name, const char *text);

void output_value(output *out, const char *path, value *saved);
void output_table(output *out, const char *path, const table *saved);
void output_record(output *out, const char *path, record *saved);

/* True if everything has reached the file on every rank. */
bool output_close(output *out);

/* Adds groups from other files, after the close. */
bool output_copy_groups(output *out, const group_copy *copies, int64_t count);

/* Not collective. If so, the process must end without MPI_Finalize() or exit handlers. */
bool output_was_abandoned(void);

/* On all ranks, for another HDF5 file to which a write has failed. */
void abandon_output(void);
