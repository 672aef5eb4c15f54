/* A file that --resume may read ends with a line that holds the CRC-32 of all before it. HDF5
 * passes over what follows its own end, and checks none of a dataset's bytes. */
#pragma once

#include <stdbool.h>

/* An attribute of such a file's root, so that a lost line is noticed. Version 0.1.0 wrote neither.
 */
#define SEAL_ATTRIBUTE "checksum"
#define SEAL_REMARK "CRC-32, in the file's last line"

/* Collective, for a closed file. Each rank reads a part. */
bool seal_file(const char *path);

typedef enum { SEAL_WHOLE, SEAL_ABSENT, SEAL_BROKEN } seal_state;

/* Collective. A file that cannot be read counts as broken. */
seal_state check_seal(const char *path);
