#include "direct/factorization.h"

#include "core/kernel.h"
#include "direct/condition.h"
#include "direct/multifrontal.h"
#include "ordering/weighted_matching.h"
#include "ranks/log.h"

#include <float.h>
#include <math.h>

const char *const factor_kind_names[] = {"auto", "cholesky", "lu", NULL};

/* Scaling by powers of 2 rounds nothing. Both of an entry's together must stay finite. */
static void set_scales(const double *exponents, int32_t n, double shift, buffer *scales)
{
    enum { WIDEST = 1000 };
    *scales = buffer_of(n, sizeof(double));
    double *all = on_host(scales, WRITE);
    for (int32_t i = 0; all && i < n; i++)
        all[i] = ldexp(1, (int)fmax(fmin(round(exponents[i] + shift), WIDEST), -WIDEST));
}

static void scale_by_diagonal(whole_matrix *a, block_factors *to)
{
    const graph pattern = matrix_pattern(a);
    const double *values = on_host(&a->values, READ);
    SCOPED_MEMORY double *exponents = allocate(a->n, sizeof *exponents);
    for (int32_t i = 0; exponents && i < a->n; i++)
        exponents[i] = -logb(matrix_entry(pattern, values, i, i)) / 2;
    if (exponents) set_scales(exponents, a->n, 0, &to->scales[ROWS]);
}

/* Only the sum of a row's exponent and a column's counts, so they are shifted to lie about alike.
 */
static int32_t *match_and_scale(whole_matrix *a, block_factors *to)
{
    const graph pattern = matrix_pattern(a);
    int32_t *rows = allocate(a->n, sizeof *rows);
    SCOPED_MEMORY double *of_rows = allocate(2L * a->n, sizeof *of_rows);
    if (failed()) return rows;
    double *of_columns = of_rows + a->n, gap = 0;
    if (!match_by_weight(&pattern, on_host(&a->values, READ), rows, of_rows, of_columns)) {
        fail(STEP_FAILED, "the matrix is structurally singular: no order of its rows puts a "
                          "nonzero in each place of "
                          "the diagonal, as happens with an empty row or column");
        return rows;
    }
    for (int32_t i = 0; i < a->n; i++) gap += (of_columns[i] - of_rows[i]) / a->n;
    set_scales(of_rows, a->n, round(gap / 2), &to->scales[ROWS]);
    set_scales(of_columns, a->n, -round(gap / 2), &to->scales[COLUMNS]);
    return rows;
}

static buffer scaled_values(whole_matrix *a, block_factors *by)
{
    const int32_t *starts = on_device(&a->starts, READ), *indices = on_device(&a->indices, READ);
    const double *values = on_device(&a->values, READ),
                 *of_rows = on_device(&by->scales[ROWS], READ),
                 *of_columns = on_device(&by->scales[side_kept(by, COLUMNS)], READ);
    buffer made = buffer_of(a->values.count, sizeof(double));
    double *scaled = on_device(&made, WRITE);
    const int64_t n = a->n;
    FOR_EACH(i, n)
        for (int32_t at = starts[i]; at < starts[i + 1]; at++)
            scaled[at] = values[at] * of_rows[i] * of_columns[indices[at]];
    return made;
}

/* An earlier matching serves as long as its entries would pass as pivots. */
static bool still_serves(pattern_analysis *kept, whole_matrix *a, block_factors *scaled)
{
    const graph pattern = matrix_pattern(a);
    const assembly_tree *tree = &kept->tree;
    if (kept->pattern.n != a->n || !tree->nodes || tree->is_symmetric != scaled->is_symmetric ||
        !graphs_equal(&kept->pattern, &pattern))
        return false;
    if (tree->is_symmetric) return true;
    const double *values = on_host(&a->values, READ),
                 *of_rows = on_host(&scaled->scales[ROWS], READ),
                 *of_columns = on_host(&scaled->scales[COLUMNS], READ);
    for (int32_t k = 0; k < a->n; k++) {
        const int32_t i = tree->rows[k], j = tree->columns[k];
        if (fabs(matrix_entry(pattern, values, i, j)) * of_rows[i] * of_columns[j] < 0.01)
            return false;
    }
    return true;
}

static bool analyse(whole_matrix *a, const factor_settings *settings, pattern_analysis *kept,
                    context *run, block_factors *made)
{
    timers_enter(&run->timers, "matching");
    SCOPED_MEMORY int32_t *matched_rows = made->is_symmetric ? NULL : match_and_scale(a, made);
    if (made->is_symmetric) scale_by_diagonal(a, made);
    if (!all_ok() || stop_if_asked(run)) return false;
    if (comm_min(still_serves(kept, a, made))) return true;
    const graph pattern = matrix_pattern(a);
    pattern_analysis_free(kept);
    kept->pattern = graph_permuted(&pattern, NULL, NULL);
    return build_assembly_tree(
               &pattern, (analysis_request){settings->ordering, settings->order, matched_rows}, run,
               &kept->tree) &&
           !stop_if_asked(run);
}

static void tally(const assembly_tree *tree, factorization *of)
{
    block_factors *factors = &of->solver.factors;
    FOR_ITEMS(const factor_block, one, &factors->blocks) {
        const double flops = factor_flops_of(one->pivots, one->order, factors->is_symmetric);
        of->entries += factor_entries_of(one->pivots, one->order, factors->is_symmetric);
        of->flops += flops;
        of->flops_by_order[least(bit_length(greatest(one->order, 2) - 1), ORDER_CLASSES) - 1] +=
            flops;
    }
    for (int side = ROWS; side <= COLUMNS; side++) {
        const double *scales = on_host(&factors->scales[side_kept(factors, side)], READ);
        double exponents = 0;
        for (int32_t i = 0; i < tree->n; i++) exponents += logb(scales[i]);
        of->log_determinant -= exponents * M_LN2;
    }
}

/* Returns false, and does not fail, if it breaks down. */
static bool factor_as(bool is_symmetric, const factor_settings *settings, pattern_analysis *kept,
                      context *run, factorization *made)
{
    triangular_solver_free(&made->solver);
    block_factors *factors = &made->solver.factors;
    *factors = (block_factors){made->matrix.n, is_symmetric};
    if (!analyse(&made->matrix, settings, kept, run, factors)) return false;
    timers_enter(&run->timers, "factor");
    const double started = wall_seconds();
    SCOPED(buffer) scaled = scaled_values(&made->matrix, factors);
    const numeric_outcome outcome =
        factor_fronts(&kept->tree, on_device(&scaled, READ), settings->memory_limit, run, factors);
    made->seconds = comm_max_real(wall_seconds() - started);
    if (failed() || outcome.has_broken_down) return false;
    made->log_determinant = outcome.log_determinant;
    made->sign = outcome.sign;
    made->delayed_pivots = outcome.delayed_pivots;
    tally(&kept->tree, made);
    return true;
}

/* Bad scaling alone can make the condition number vast, and does no harm. */
static void check_condition(factorization *of)
{
    block_factors *factors = &of->solver.factors;
    of->condition = one_norm(&of->matrix, NULL, NULL) * estimate_inverse_norm(&of->solver, false);
    if (!all_ok() || of->condition * DBL_EPSILON < 1) return;
    const double scaled = one_norm(&of->matrix, on_host(&factors->scales[ROWS], READ),
                                   on_host(&factors->scales[side_kept(factors, COLUMNS)], READ)) *
                          estimate_inverse_norm(&of->solver, true);
    if (all_ok() && !(scaled * DBL_EPSILON < 1))
        fail(STEP_FAILED,
             "the matrix is singular to rounding: even when it is scaled, its condition number is "
             "about %.1e",
             scaled);
}

bool factorize(sparse *matrix, const factor_settings *settings, pattern_analysis *kept,
               context *run, factorization *made)
{
    timers_enter(&run->timers, "gather");
    if (!gather_matrix(matrix, &made->matrix)) return false;
    phrase why_not = phrase_of("its factorization has met a pivot that is not positive");
    const bool tries_cholesky =
        settings->kind != KIND_LU && may_be_definite(&made->matrix, &why_not);
    bool is_factored = tries_cholesky && factor_as(true, settings, kept, run, made);
    if (!is_factored && settings->kind == KIND_CHOLESKY)
        fail(STEP_FAILED, "the matrix is not symmetric positive definite: %s; use kind: lu",
             why_not.text);
    if (!is_factored && !failed()) {
        if (tries_cholesky)
            log_line("    the matrix is not positive definite, so it is factored by LU");
        is_factored = factor_as(false, settings, kept, run, made);
    }
    if (!is_factored)
        return fail(STEP_FAILED, "the matrix is singular: its elimination has left a column of "
                                 "zeros, or has overflowed");
    timers_enter(&run->timers, "condition");
    if (plan_solves(&made->solver.factors, &made->solver.plan)) check_condition(made);
    return all_ok();
}

void factorization_free(factorization *of)
{
    whole_matrix_free(&of->matrix);
    triangular_solver_free(&of->solver);
    refinement_room_free(&of->room);
    *of = (factorization){0};
}

void pattern_analysis_free(pattern_analysis *of)
{
    graph_free(&of->pattern);
    assembly_tree_free(&of->tree);
}
