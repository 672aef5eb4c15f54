/* The operation `factor`. */
#include "solve/kept_factors.h"
#include "sparse/operands.h"

enum { MATRIX, SETTINGS };

static void plan(step *self)
{
    const sparse matrix = plan_factors(self, MATRIX, SETTINGS);
    describe_factors(&matrix, &self->values[0]->record);
}

static void run(step *self)
{
    if (!self->kept) self->kept = allocate_zeroed(1, sizeof(kept_factors));
    SCOPED(sparse) spare = {0};
    sparse *matrix = sparse_operand(self->arguments[MATRIX].value, &spare);
    shared_factors *factors =
        all_ok() ? factors_for(self, self->kept, matrix, MATRIX, SETTINGS) : NULL;
    if (!factors) return;
    const factorization *made = &factors->factorization;
    int classes = ORDER_CLASSES;
    while (classes > 1 && made->flops_by_order[classes - 1] == 0) classes--;
    set_text(&self->facts, "kind",
             factor_kind_names[made->solver.factors.is_symmetric ? KIND_CHOLESKY : KIND_LU]);
    set_integer(&self->facts, "entries", (int64_t)made->entries);
    set_real(&self->facts, "flops", made->flops);
    set_real(&self->facts, "gflops", made->flops / made->seconds / 1e9);
    set_real(&self->facts, "condition", made->condition);
    set_real(&self->facts, "log_determinant", made->log_determinant);
    set_integer(&self->facts, "sign", made->sign);
    set_integer(&self->facts, "delayed_pivots", made->delayed_pivots);
    set_attribute(&self->facts, "flops_by_order", ATTRIBUTE_REAL, classes, made->flops_by_order);
    hand_over_factors(factors, &self->values[0]->record);
    self->values[0]->is_complete = all_ok();
}

static void free_kept(void *kept)
{
    kept_factors_free(kept);
    release(kept);
}

const operation factor_operation = {
    .name = "factor",
    .help = "Factor a sparse matrix by Cholesky or LU, for solve",
    .is_unsaved = true,
    .keys = {[MATRIX] = {"matrix", KEY_VALUE, "A; square and regular", .kinds = DENSE | SPARSE},
             FACTOR_KEYS(SETTINGS)},
    .values = {{"result", "what solve takes as factors", RECORD, FACTORS}},
    .facts = {{"kind", "cholesky or lu", .type = FACT_TEXT},
              {"entries", "of the factors' triangles, with the zeros that merging adds"},
              {"flops", "of the factorization", .type = FACT_REAL},
              {"gflops", "its rate, in the numeric phase", .type = FACT_REAL},
              {"condition", "an estimate of the 1-norm condition number", .type = FACT_REAL},
              {"log_determinant", "the natural logarithm of the determinant's magnitude",
               .type = FACT_REAL},
              {"sign", "of the determinant"},
              {"delayed_pivots", "times that a pivot was too small, and went to a later front"},
              {"flops_by_order", "in fronts of order up to 2, 4, 8 and so on", .type = FACT_LIST}},
    .phases = {"gather", "matching", "ordering", "analysis", "factor", "condition"},
    .plan = plan,
    .run = run,
    .free_kept = free_kept,
};
