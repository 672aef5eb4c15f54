/* The product of two sparse matrices. */
#pragma once

#include "sparse/column_map.h"

/* Collective. B's rows must be shared as A's columns are, and the map is A's. The result has sorted
 * rows and even partitions, and keeps the entries that cancel. */
sparse multiply_matrices(sparse *a, column_map *map, sparse *b);
