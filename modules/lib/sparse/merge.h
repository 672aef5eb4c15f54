/* Two matrices of one shape and the same partitions, entry by entry. */
#pragma once

#include "data/sparse.h"

sparse merge_matrices(merge_kind kind, sparse *a, sparse *b);

/* A + diag(d), for a square matrix and each own row's d on the device. All of A's entries stay. */
sparse with_diagonal_added(sparse *a, const double *diagonal);
