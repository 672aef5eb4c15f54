/* What a preconditioner's file provides: M^-1 for a scaled matrix. */
#pragma once

#include "data/attributes.h"
#include "multigrid/hierarchy.h"

typedef enum { NO_PRECONDITIONER, JACOBI, BLOCK_JACOBI, CHEBYSHEV, AMG } preconditioner_kind;

typedef struct {
    preconditioner_kind kind;
    int64_t degree;            /* of the Chebyshev polynomial */
    int64_t block_rows;        /* of block Jacobi; 0 suits them to the device */
    near_null_space near_null; /* for multigrid; its vectors are read only by `build` */
    bool must_be_linear;       /* to float64's rounding, as the pipelined recurrences need */
} preconditioner_settings;

static inline bool preconditioner_settings_equal(preconditioner_settings a,
                                                 preconditioner_settings b)
{
    return a.kind == b.kind && a.degree == b.degree && a.block_rows == b.block_rows &&
           a.must_be_linear == b.must_be_linear;
}

typedef struct {
    bool wants_unit_diagonal;
    bool depends_on_ranks; /* so a resumed solve cannot keep its direction */
    bool is_costly; /* so a solver asks before each use whether it is needed, and `halt` is ignored
                     */
    double row_bytes, entry_bytes; /* that it adds to a solve, for a plan */

    /* The three are NULL if the scaling is all. `build` is collective, and may leave a failure for
     * the caller's all_ok(). `apply` is collective and cannot fail. Its vectors are those of
     * tiled_vectors(), and `halt` is as for tiled_multiply(). */
    void *(*build)(scaled_matrix *a, const preconditioner_settings *settings);
    void (*apply)(void *built, scaled_matrix *a, vector_block x, vector_block y,
                  const int64_t *halt);
    void (*free)(void *built);

    /* Optional. The first gives up any short cuts, after a solve has gone wrong, and returns
     * whether there were some. It may fail, as `build` may. The second adds its facts. */
    bool (*make_safe)(void *built);
    void (*describe)(const void *built, attributes *facts);
} preconditioner_method;
