#pragma once

#include "data/sparse.h"

/* Collective. Its partitions are the matrix's, exchanged. Adds the entries that came from other
 * ranks to `received`. */
sparse transpose_matrix(sparse *matrix, int64_t *received);
