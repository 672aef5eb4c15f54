#include "solve/kept_factors.h"

#include "direct/estimate.h"
#include "ranks/log.h"
#include "sparse/operands.h"

const char *const factor_ordering_names[] = {[ORDER_METIS] = "metis",
                                             [ORDER_AMD] = "amd",
                                             [ORDER_NATURAL] = "natural",
                                             [ORDER_AUTO] = "auto",
                                             NULL};

sparse plan_factors(step *self, int matrix_key, int first_key)
{
    const sparse matrix = square_operand(self, matrix_key);
    if (matrix.rows > MOST_VERTICES)
        refuse(self, matrix_key, "'%s' has %ld rows, but its graph has 32-bit indices: at most %d",
               self->arguments[matrix_key].text, matrix.rows, MOST_VERTICES);
    check_given_order(self, first_key + FACTOR_ORDER, matrix.rows);
    if (failed()) return matrix;
    /* Whether it is symmetric is not known yet, and its run counts exactly. */
    const factor_kind kind = (factor_kind)self->arguments[first_key + FACTOR_KIND].integer;
    self->optional_bytes = self->workspace_bytes =
        estimate_factor_bytes(&matrix, kind == KIND_CHOLESKY, self->ranks);
    const double lower = sizeof(double) * estimate_factor_entries(&matrix);
    if (lower > 0)
        self->note = phrase_of("the factors should take about %s for Cholesky, or %s for LU",
                               bytes_text(lower).text, bytes_text(2 * lower).text);
    return matrix;
}

void kept_factors_free(kept_factors *of)
{
    drop_shared_factors(of->factors);
    pattern_analysis_free(&of->analysis);
    *of = (kept_factors){0};
}

static void tell_of(const factorization *made)
{
    const block_factors *factors = &made->solver.factors;
    log_line("    %s with %sentries (%s) and %sflop%s", factors->is_symmetric ? "Cholesky" : "LU",
             metric_text(made->entries).text, bytes_text(sizeof(double) * made->entries).text,
             metric_text(made->flops).text,
             factors->store.spilled
                 ? "; the factors do not fit the device, and are kept on the host"
                 : "");
}

shared_factors *factors_for(step *self, kept_factors *kept, sparse *a, int matrix_key,
                            int first_key)
{
    const argument *given = self->arguments + first_key;
    value *matrix = self->arguments[matrix_key].value;
    factor_settings settings = {(factor_kind)given[FACTOR_KIND].integer,
                                (ordering_method)given[FACTOR_ORDERING].integer, NULL,
                                given[FACTOR_MEMORY_LIMIT].integer};
    const int64_t order_revision =
        given[FACTOR_ORDER].value ? given[FACTOR_ORDER].value->revision : 0;
    const bool has_same_order =
        settings.ordering == kept->settings.ordering && order_revision == kept->order_revision;
    if (kept->factors && has_same_order && matrix->revision == kept->matrix_revision &&
        settings.kind == kept->settings.kind &&
        settings.memory_limit == kept->settings.memory_limit)
        return kept->factors;

    if (!has_same_order) pattern_analysis_free(&kept->analysis);
    drop_shared_factors(kept->factors);
    *kept = (kept_factors){new_shared_factors(), kept->analysis, matrix->revision, order_revision,
                           settings};
    SCOPED_MEMORY int32_t *order = given_order(self, first_key + FACTOR_ORDER);
    if (!all_ok()) return NULL;
    settings.order = order;
    if (factorize(a, &settings, &kept->analysis, self->context, &kept->factors->factorization)) {
        tell_of(&kept->factors->factorization);
        if (!self->runs_again) pattern_analysis_free(&kept->analysis);
        return kept->factors;
    }
    kept_factors_free(kept);
    if (failed_with(JOB_STOPPED)) return NULL;
    self->at_fault = &self->arguments[matrix_key];
    locate_failure("'%s'", self->at_fault->text);
    return NULL;
}
