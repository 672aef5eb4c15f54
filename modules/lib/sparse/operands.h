/* For a key that takes a vector or a matrix, whether that is dense or sparse. */
#pragma once

#include "data/value.h"

/* For a plan. Refuses a sparse argument that is no vector. */
bool require_dense_or_vector(step *self, int index);

/* For a plan: the argument described as a matrix. It must be square. */
sparse square_operand(step *self, int index);

/* Collective. Each gives the value's own, or else makes it in `spare`, which the caller frees. A
 * missing element becomes an entry of NaN. */
dense *dense_operand(value *given, dense *spare);
sparse *sparse_operand(value *given, sparse *spare);
