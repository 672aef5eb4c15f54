/* Chooses among the storages of a tiled matrix, and fills them. */
#pragma once

#include "sparse/tiled_matrix.h"

/* Its shape, with no entries yet. The operator and the scales must outlive it. */
tiled_matrix tiled_matrix_of(sparse_operator *given, tiling_options options);

/* Not collective. */
void tiled_matrix_fill(tiled_matrix *a);
