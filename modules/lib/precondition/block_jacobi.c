/* Incomplete Cholesky in each diagonal block of the scaled matrix. */
#include "precondition/cholesky.h"
#include "precondition/cholesky_solve.h"
#include "precondition/method.h"

static void *build(scaled_matrix *a, const preconditioner_settings *settings)
{
    block_cholesky *made = allocate_zeroed(1, sizeof *made);
    if (made) block_cholesky_build(made, a, settings->block_rows);
    return made;
}

static void apply(void *built, scaled_matrix *a, vector_block x, vector_block y,
                  const int64_t *halt)
{
    (void)a;
    for (int64_t j = 0; j < x.count; j++) {
        block_cholesky_solve(built, vector_at(x, j), vector_at(y, j), halt);
        reductions_advance();
    }
}

static void free_built(void *built)
{
    block_cholesky_free(built);
    release(built);
}

const preconditioner_method block_jacobi_method = {
    .wants_unit_diagonal = true,
    .depends_on_ranks = true,
    .row_bytes = 70,
    .entry_bytes = 15,
    .build = build,
    .apply = apply,
    .free = free_built,
};
