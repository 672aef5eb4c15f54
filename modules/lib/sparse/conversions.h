/* Between sparse matrices and each rank's own dense rows, on the device. Only the last is
 * collective. A matrix that is made has even partitions. */
#pragma once

#include "data/sparse.h"

/* Without the elements that are 0. */
sparse sparse_from_rows(int64_t rows, int64_t columns, const double *own_rows);
buffer rows_from_sparse(sparse *matrix);

/* Row i has a 1 in column own_indices[i]. */
sparse selection_matrix(int64_t rows, int64_t columns, const int64_t *own_indices);

/* For each entry (i, j), the 8-byte word (i, j) of the rows, or (i, 0) if their width is 1. */
buffer sample_rows(sparse *pattern, const void *own_rows, int64_t width);

/* For each index, that row of 8-byte words. */
buffer gather_rows_at(const int32_t *indices, int64_t count, const void *rows, int64_t width);

/* For a matrix whose starts hold a 0 and then its rows' lengths. Makes those the starts, and gives
 * it room for the entries. */
void make_room_for_entries(sparse *matrix);

/* Collective. From a matrix with any partition of its rows, whose indices count from column 0. Its
 * arrays may be taken over. */
sparse shared_evenly(sparse *uneven);
