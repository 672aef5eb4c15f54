/* Incomplete Cholesky or LU in each diagonal block of the scaled matrix. */
#include "precondition/cholesky.h"
#include "precondition/factor_solve.h"
#include "precondition/incomplete_lu.h"
#include "precondition/method.h"

static void *build(scaled_matrix *a, const preconditioner_settings *settings)
{
    incomplete_factor *made = allocate_zeroed(1, sizeof *made);
    if (all_ok())
        (a->is_symmetric ? incomplete_cholesky : incomplete_lu)(made, a, settings->block_rows);
    return made;
}

static void apply(void *built, scaled_matrix *a, vector_block x, vector_block y,
                  const int64_t *halt)
{
    (void)a;
    for (int64_t j = 0; j < x.count; j++) {
        incomplete_factor_solve(built, vector_at(x, j), vector_at(y, j), halt);
        reductions_advance();
    }
}

static void free_built(void *built)
{
    incomplete_factor_free(built);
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
