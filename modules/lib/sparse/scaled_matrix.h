/* A symmetric matrix as a solver wants it: S A S, with S diagonal, chosen so that the diagonal
 * becomes 1. */
#pragma once

#include "sparse/tiled_product.h"

typedef struct {
    sparse *source;
    int64_t rows; /* this rank's */
    double greatest_diagonal;
    bool has_positive_diagonal;
    int64_t bad_diagonal_row; /* if not, the first global row without one */
    buffer scale;             /* double [rows]: S */
    buffer inverse_roots;     /* double [rows]: of the diagonal's magnitudes; empty if S is that */
    sparse_operator given;    /* A */
    tiled_matrix tiled;       /* S A S; it has no entries unless the diagonal is positive */
} scaled_matrix;

/* Collective. Fails if the source is not finite and symmetric. Without `unit_diagonal`, S is only a
 * multiple of the identity that keeps the numbers in range. It must then stay where it is. */
bool scaled_matrix_build(scaled_matrix *made, sparse *source, bool unit_diagonal,
                         int64_t most_vectors);
void scaled_matrix_free(scaled_matrix *of);
