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

/* For a plan. Refuses an optional argument that has no element for each of the matrix's rows or, if
 * there may be several vectors, no row of them along its last axis. Returns how many it has. */
int64_t plan_vectors(step *self, int index, const sparse *matrix, bool may_be_several);

/* Collective. An optional argument's flat share as float64, on the device. It must be finite. */
const double *finite_operand(step *self, int index, buffer *spare);

/* Collective. From the flat shares of `total` reals on the device, the stretch of them that
 * wanted(rank, data) gives this rank. Stretches may overlap. */
typedef range stretch_of_rank(int rank, const void *data);
const double *stretch_of_reals(const double *flat, int64_t total, stretch_of_rank *wanted,
                               const void *data, buffer *room);

/* The same for an even share of whole rows. */
const double *whole_rows(const double *flat, int64_t rows, int64_t width, buffer *room);

/* Lays out a described array as such rows, and returns them on the device, to be written. */
double *lay_out_whole_rows(dense *array, int64_t rows);
