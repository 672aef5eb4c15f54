/* A square matrix as a solver wants it: R A S, with S diagonal and R the same but for signs, chosen
 * so that the diagonal becomes 1. */
#pragma once

#include "sparse/tiled_product.h"

typedef struct {
    bool unit_diagonal; /* else S is a multiple of the identity that keeps the numbers in range */

    /* Else it must be symmetric, and R is S. With this, R turns negative diagonal entries round,
     * and a row that has only its diagonal is fixed: R and S are 0 there, which eliminates its
     * unknown. */
    bool takes_any;
    bool has_fixed_rows; /* else they are sought only if they might restore symmetry */
    int64_t most_vectors;
} scaling_options;

typedef struct {
    sparse *source;
    int64_t rows; /* this rank's */
    scaling_options options;
    double greatest_diagonal;
    bool is_symmetric, has_positive_diagonal; /* R A S */
    int64_t bad_diagonal_row; /* the first global row whose diagonal is not positive in A */
    bool is_negated,
        is_rounded;        /* all of R is negative; it is symmetric only to float32's rounding */
    int64_t fixed_rows;    /* of all ranks */
    buffer scale;          /* double [rows]: S */
    buffer row_scale;      /* double [rows]: R; empty if that is S */
    buffer inverse_roots;  /* double [rows]: of the diagonal's magnitudes; empty if S is that */
    sparse_operator given; /* A */
    tiled_matrix tiled;    /* R A S */
} scaled_matrix;

/* Collective. Fails if the source is not finite, or not as the options want. It must then stay
 * where it is. */
bool scaled_matrix_build(scaled_matrix *made, sparse *source, scaling_options options);
void scaled_matrix_free(scaled_matrix *of);

/* Else the tiled matrix has no entries. */
static inline bool is_stored(const scaled_matrix *a)
{
    return a->options.takes_any || a->has_positive_diagonal;
}
