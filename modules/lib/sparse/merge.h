/* Two matrices of one shape and the same partitions, entry by entry. */
#pragma once

#include "data/sparse.h"

sparse merge_matrices(merge_kind kind, sparse *a, sparse *b);
