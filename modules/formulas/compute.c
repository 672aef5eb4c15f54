/* The operation `compute`, and the conditions of `expect` and `until`. */
#include "formulas/compute.h"

#include "fusion/calculation.h"

#include <string.h>

enum { FORMULA, KEEP, FUSE, MEMORY_LIMIT };

static void free_kept(void *kept)
{
    calculation_free(kept);
    release(kept);
}

static void name_values(const step *self, list *entries)
{
    const argument *keep = &self->given[KEEP];
    for (int i = 0; i < keep->name_count; i++)
        LIST_APPEND(entries, table_entry, keep->names[i], NULL, DENSE | SPARSE);
}

static void plan_formula(step *self, calculation_request request)
{
    if (!self->kept) self->kept = allocate_zeroed(1, sizeof(calculation));
    calculation *own = self->kept;
    if (!own || !calculation_plan(own, request, self->values))
        self->at_fault = &self->arguments[FORMULA];
    else
        self->workspace_bytes = own->schedule.temporary_bytes;
}

static bool run_formula(step *self)
{
    if (calculation_run(self->kept, self->context, self->values)) return true;
    if (failed_with(BAD_INPUT)) self->at_fault = &self->arguments[FORMULA];
    return false;
}

static void plan(step *self)
{
    const argument *given = self->arguments;
    formula *source = given[FORMULA].formula;
    require_own_names(self, KEEP, source);
    if (failed()) return;
    plan_formula(self, (calculation_request){
                           source,
                           given[KEEP].names,
                           given[KEEP].name_count,
                           {self->ranks, given[MEMORY_LIMIT].integer, given[FUSE].integer}});
    const calculation *own = self->kept;
    if (!failed())
        self->note = own->is_settled
                         ? phrase_of("plan: %s", counted(own->schedule.operators, "operator").text)
                         : phrase_of("plan: made once the shapes are known");
}

static void explain(const step *self, list *lines)
{
    if (self->kept) describe_schedule(&((calculation *)self->kept)->schedule, lines);
}

static void run(step *self)
{
    if (!run_formula(self)) return;
    const calculation *own = self->kept;
    dense *result = &self->values[0]->dense;
    if (self->values[0]->kind == DENSE && shape_count(result->shape) == 1) {
        const number found = only_element(&result->layout, &result->data, result->type);
        set_attribute(&self->facts, "value",
                      found.type == INT64 ? ATTRIBUTE_INTEGER : ATTRIBUTE_REAL, SCALAR, &found.as);
    }
    set_integer(&self->facts, "operators", own->schedule.operators);
    set_integer(&self->facts, "temporary_bytes", comm_max(own->temporary_bytes));
    set_integer(&self->facts, "words_moved", comm_max(own->shop.words_received));
}

const operation compute_operation = {
    .name = "compute",
    .help = "Evaluate a formula, with its operations fused",
    .labels_its_results = true,
    .keys =
        {
            [FORMULA] = {"formula", KEY_FORMULA,
                         "statements as in NumPy, over variables and earlier steps"},
            [KEEP] = {"keep", KEY_NAMES, "names that the formula sets, to become values too",
                      .optional = true},
            [FUSE] = {"fuse", KEY_BOOLEAN, "with false, every operation is an operator of its own",
                      "true"},
            [MEMORY_LIMIT] = {"memory_limit", KEY_BYTES,
                              "for a rank's working buffers in the dense operators",
                              .optional = true, .may_change = true},
        },
    .values = {{"result", "the last statement", DENSE | SPARSE}},
    .facts = {{"value", "the result, if that is one number", .type = FACT_OF_RESULT},
              {"operators", "the fused operators that ran"},
              {"temporary_bytes", "the most that a rank held beside the operands and the values"},
              {"words_moved", "the most elements that a rank received"}},
    .phases = {"compute"},
    .name_values = name_values,
    .plan = plan,
    .explain = explain,
    .run = run,
    .free_kept = free_kept,
};

static void require_single(step *self)
{
    const value *result = self->values[0];
    if (!failed() && value_has_shape(result) &&
        (result->kind != DENSE || shape_count(result->dense.shape) != 1))
        refuse(self, FORMULA,
               "a condition is one value, not %s; min(...) of a comparison says whether it holds "
               "everywhere",
               value_text(result).text);
}

static void plan_condition(step *self)
{
    plan_formula(self, (calculation_request){self->arguments[FORMULA].formula,
                                             .settings = {self->ranks, .fuses = true}});
    require_single(self);
}

static void run_condition(step *self)
{
    if (!run_formula(self)) return;
    require_single(self);
    dense *result = &self->values[0]->dense;
    const double found = real_in(only_element(&result->layout, &result->data, result->type));
    set_boolean(&self->facts, CONDITION_HOLDS,
                found != 0 && found == found && found != fill_or_nan(result));
}

const operation condition_operation = {
    .name = "condition",
    .labels_its_results = true,
    .keys = {[FORMULA] = {"formula", KEY_FORMULA}},
    .values = {{"result", NULL, DENSE}},
    .phases = {"compute"},
    .plan = plan_condition,
    .run = run_condition,
    .free_kept = free_kept,
};

static phrase side_text(calculation *of, const term *side)
{
    if (side->kind == TEXT_TERM) return phrase_of("'%s'", side->text);
    if (side->missing && calculation_number(of, side->missing).as.integer)
        return phrase_of("missing");
    const number found = calculation_number(of, side->node);
    return found.type == INT64 ? phrase_of("%ld", found.as.integer)
                               : phrase_of("%.9g", found.as.real);
}

phrase condition_numbers(step *condition)
{
    enum { MOST_TOLD = 8 };
    calculation *own = condition->kept;
    const witness *all = own->checked.witnesses.items;
    phrase text = {0};
    FOR_ALL(one, all, least(own->checked.witnesses.count, MOST_TOLD)) {
        const phrase left = side_text(own, &one->sides[0]);
        phrase_list(
            &text,
            phrase_of("%s %s %s", left.text, one->sign, side_text(own, &one->sides[1]).text).text);
    }
    return text;
}
