#pragma once

#include "data/sparse.h"

/* Collective. It has even partitions. Adds the entries that came from other ranks to `received`. */
sparse transpose_matrix(sparse *matrix, int64_t *received);
