#include "direct/factorization.h"

#include "core/kernel.h"
#include "direct/condition.h"
#include "direct/multifrontal.h"
#include "direct/scaling.h"
#include "ranks/log.h"

#include <float.h>
#include <math.h>

const char *const factor_kind_names[] = {"auto", "cholesky", "lu", NULL};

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
        if (fabs(matrix_entry(pattern, values, i, j)) * of_rows[i] * of_columns[j] <
            0.01 / weight_of_row(pattern, i))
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
    timers_enter(&run->timers, "condition");
    if (!plan_solves(factors, &made->solver.plan)) return false;
    made->condition =
        one_norm(&made->matrix, NULL, NULL) * estimate_inverse_norm(&made->solver, false);
    return all_ok();
}

/* Collective. Bad scaling alone can make the condition number vast, and does no harm: from `limit`
 * on, this gives the scaled matrix's. */
static double harmful_condition(factorization *of, double limit)
{
    block_factors *factors = &of->solver.factors;
    if (of->condition < limit) return of->condition;
    return one_norm(&of->matrix, on_host(&factors->scales[ROWS], READ),
                    on_host(&factors->scales[side_kept(factors, COLUMNS)], READ)) *
           estimate_inverse_norm(&of->solver, true);
}

/* Cholesky reads one triangle. Where the other differs by more than rounding, that must not matter.
 */
static bool factor_if_definite(const factor_settings *settings, pattern_analysis *kept,
                               context *run, factorization *made, phrase *why_not)
{
    double asymmetry;
    if (!may_be_definite(&made->matrix, &asymmetry, why_not)) return false;
    *why_not = phrase_of("its factorization has met a pivot that is not positive");
    if (factor_as(true, settings, kept, run, made)) {
        const double limit = 1e-6 / fmax(asymmetry, DBL_EPSILON);
        if (asymmetry <= 4 * DBL_EPSILON || harmful_condition(made, limit) < limit) return true;
        *why_not = phrase_of(
            "its triangles differ by %.1e, which its condition number makes too much", asymmetry);
    }
    if (all_ok() && settings->kind == KIND_AUTO)
        log_line("    the matrix is factored by LU, since for Cholesky %s", why_not->text);
    return false;
}

bool factorize(sparse *matrix, const factor_settings *settings, pattern_analysis *kept,
               context *run, factorization *made)
{
    timers_enter(&run->timers, "gather");
    if (!gather_matrix(matrix, &made->matrix)) return false;
    phrase why_not = {0};
    const bool is_definite =
        settings->kind != KIND_LU && factor_if_definite(settings, kept, run, made, &why_not);
    if (!is_definite && settings->kind == KIND_CHOLESKY)
        fail(STEP_FAILED, "the matrix is not symmetric positive definite: %s; use kind: lu",
             why_not.text);
    if (!all_ok() || (!is_definite && !factor_as(false, settings, kept, run, made)))
        return fail(STEP_FAILED, "the matrix is singular: its elimination has left a column of "
                                 "zeros, or has overflowed");
    const double condition = harmful_condition(made, 1 / DBL_EPSILON);
    if (all_ok() && !(condition * DBL_EPSILON < 1))
        fail(STEP_FAILED,
             "the matrix is singular to rounding: even when it is scaled, its condition number is "
             "about %.1e%s",
             condition,
             !is_definite && (settings->order || settings->ordering == ORDER_NATURAL)
                 ? ". Or the pivots have grown in this order: try ordering: auto"
                 : "");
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
