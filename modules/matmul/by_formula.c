#include "matmul/by_formula.h"

#include "fusion/calculation.h"
#include "matmul/keys.h"

#include <math.h>
#include <string.h>

typedef struct {
    phrase text;
    formula formula;
    calculation calculation;
} kept_formula;

static value_kind kind_of(const step *self, int index)
{
    return self->arguments[index].value ? self->arguments[index].value->kind : NO_VALUE;
}

bool needs_formula(const step *self)
{
    bool are_whole = true;
    for (int index = A; index <= C; index++) {
        if (kind_of(self, index) == SPARSE) return true;
        are_whole &= !kind_of(self, index) || self->arguments[index].value->dense.type == INT64;
    }
    return are_whole;
}

void free_kept_formula(void *kept)
{
    calculation_free(&((kept_formula *)kept)->calculation);
    formula_free(&((kept_formula *)kept)->formula);
    release(kept);
}

static phrase scaled(double factor, const char *term)
{
    if (factor == 1) return phrase_of("%s", term);
    return phrase_of(factor == floor(factor) && fabs(factor) < 0x1p53 ? "%.0f * %s" : "%.17e * %s",
                     factor, term);
}

static phrase formula_text(const step *self)
{
    const argument *given = self->arguments;
    const bool is_sparse = kind_of(self, A) == SPARSE && kind_of(self, B) == SPARSE,
               adds = given[BETA].real != 0;
    const phrase product =
        phrase_of("%s(a%s @ b%s)", is_sparse && adds && kind_of(self, C) == DENSE ? "dense" : "",
                  given[TRANSPOSE_A].integer ? ".T" : "", given[TRANSPOSE_B].integer ? ".T" : "");
    phrase text = scaled(given[ALPHA].real, product.text);
    if (adds)
        phrase_add(&text, " + %s", scaled(given[BETA].real, is_sparse ? "c" : "dense(c)").text);
    return text;
}

void plan_by_formula(step *self)
{
    const argument *given = self->arguments;
    for (int index = ALGORITHM; index <= KERNEL; index++)
        if (given[index].integer)
            refuse(self, index, "%s is for dense operands of real numbers",
                   self->op->keys[index].name);
    if (!self->kept) self->kept = allocate_zeroed(1, sizeof(kept_formula));
    kept_formula *own = self->kept;
    if (failed()) return;
    const phrase text = formula_text(self);
    if (strcmp(text.text, own->text.text) != 0) {
        formula_free(&own->formula);
        own->text = text;
        if (!formula_parse(&own->formula, own->text.text)) return;
    }
    FOR_ITEMS(binding, name, &own->formula.bindings)
        name->value = given[A + *name->name - 'a'].value;
    const calculation_request request = {
        &own->formula, .settings = {self->ranks, given[MEMORY_LIMIT].integer, true}};
    if (!calculation_plan(&own->calculation, request, self->values)) return;
    const value *c = given[C].value, *result = self->values[0];
    if (c && c->kind == DENSE && !shapes_equal(c->dense.shape, result->dense.shape))
        refuse(self, C, "the shapes do not match: '%s' is %s, but the product is %s", given[C].text,
               value_text(c).text, value_text(result).text);
    self->note = phrase_of("plan: the formula %s", own->text.text);
    self->workspace_bytes = own->calculation.schedule.temporary_bytes;
}

/* Fill values and counts of entries are known only now. */
void run_by_formula(step *self)
{
    plan_by_formula(self);
    kept_formula *own = self->kept;
    if (!all_ok() || !calculation_run(&own->calculation, self->context, self->values)) return;
    set_text(&self->facts, "algorithm", "formula");
    set_text(&self->facts, "kernel", "portable");
    set_integer(&self->facts, "words_moved", comm_max(own->calculation.shop.words_received));
}
