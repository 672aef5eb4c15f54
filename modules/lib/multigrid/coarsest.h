/* The last level, which is solved exactly. */
#pragma once

#include "multigrid/node_matrix.h"

/* Not collective. The inverse, by columns, of a small matrix that this rank holds whole. */
buffer coarsest_inverse(node_matrix *a, bool is_symmetric);
