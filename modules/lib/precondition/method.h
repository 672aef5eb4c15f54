/* What a preconditioner's file provides: M^-1 for a scaled matrix. */
#pragma once

#include "sparse/scaled_matrix.h"

typedef enum { NO_PRECONDITIONER, JACOBI, BLOCK_JACOBI, CHEBYSHEV } preconditioner_kind;

typedef struct {
    preconditioner_kind kind;
    int64_t degree;     /* of the Chebyshev polynomial */
    int64_t block_rows; /* of block Jacobi; 0 suits them to the device */
} preconditioner_settings;

static inline bool preconditioner_settings_equal(preconditioner_settings a,
                                                 preconditioner_settings b)
{
    return a.kind == b.kind && a.degree == b.degree && a.block_rows == b.block_rows;
}

typedef struct {
    bool wants_unit_diagonal;
    bool depends_on_ranks;         /* so a resumed solve cannot keep its direction */
    double row_bytes, entry_bytes; /* that it adds to a solve, for a plan */

    /* The three are NULL if the scaling is all. `build` is collective, and may leave a failure for
     * the caller's all_ok(). `apply` is collective and cannot fail. Its vectors are those of
     * tiled_vectors(), and `halt` is as for tiled_multiply(). */
    void *(*build)(scaled_matrix *a, const preconditioner_settings *settings);
    void (*apply)(void *built, scaled_matrix *a, vector_block x, vector_block y,
                  const int64_t *halt);
    void (*free)(void *built);
} preconditioner_method;
