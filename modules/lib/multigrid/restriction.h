/* The transpose of a prolongation. */
#pragma once

#include "multigrid/node_matrix.h"

/* Collective. P has global columns. The result is localized, and its rows rise. */
node_matrix restriction(node_matrix *p, int64_t most_words);
