/* The operation `sketch`. */
#include "sketch/actions.h"
#include "sketch/demand.h"
#include "sketch/execution.h"
#include "sketch/statements.h"
#include "sketch/traffic.h"
#include "sketch/walk.h"

#include <math.h>
#include <string.h>

enum { GRID, PROGRAM, KEEP };

/* It is kept while the shapes and numbers behind its names stay the same. */
typedef struct {
    list described;
    sketch_plan plan;
    bool is_settled;
} compiled_sketch;

static void free_kept(void *kept)
{
    compiled_sketch *of = kept;
    list_free(&of->described);
    sketch_plan_free(&of->plan);
    release(of);
}

static void name_values(const step *self, list *entries)
{
    FOR_ALL(name, self->given[KEEP].names, self->given[KEEP].name_count)
        LIST_APPEND(entries, table_entry, *name, NULL, DENSE);
}

static bool owns_name(const step *self, int key, const binding *name)
{
    if (key == GRID) return strcmp(name->name, "ranks") == 0;
    FOR_ALL(axis, self->given[GRID].names, self->given[GRID].name_count)
        if (strcmp(*axis, name->name) == 0) return true;
    return fold_named(name->name);
}

static bool has_attribute_to_come(const formula *of)
{
    FOR_ITEMS(const binding, one, &of->bindings)
        if (one->holder && !has_attribute(one->holder, one->attribute)) return true;
    return false;
}

static bool has_shape_to_come(const formula *of)
{
    FOR_ITEMS(const binding, one, &of->bindings)
        if (one->value && !one->holder && one->value->kind != RECORD &&
            !value_has_shape(one->value))
            return true;
    return false;
}

typedef struct {
    dialect dialect;
    int ranks;
} grid_dialect;

static term term_of_ranks(dialect *self, checker *c, const char *name, bool is_own)
{
    (void)name;
    return is_own ? (term){0} : literal(c, integer_of(((grid_dialect *)self)->ranks));
}

/* With no axes while a size is yet to come. */
static shape read_grid(step *self)
{
    const argument *given = &self->arguments[GRID];
    formula *source = given->formula;
    if (has_attribute_to_come(source) || has_shape_to_come(source)) return (shape){0};
    if (given->name_count > MOST_AXES)
        refuse(self, GRID, "a grid has 1 to %d axes, not %d", MOST_AXES, given->name_count);
    SCOPED(pattern) with;
    pattern_begin(&with, self, false);
    grid_dialect local = {{term_of_ranks}, self->ranks};
    const checked_formula *checked = pattern_check(&with, source, GRID, &local.dialect);
    shape made = {given->name_count};
    double product = 1;
    for (int axis = 0; axis < made.axes && checked && !failed(); axis++) {
        const term size = checked->own[formula_own_name(source, given->names[axis])];
        const double found = size.kind == ARRAY_TERM && size.node->kind == CONSTANT
                                 ? real_in(number_in(size.node))
                                 : NAN;
        if (!(found >= 1 && found <= INT32_MAX && found == floor(found)))
            refuse(self, GRID, "the size of %s must be a whole number of at least 1%s",
                   given->names[axis],
                   isnan(found) ? ", from variables and ranks"
                                : phrase_of(", but with %s it is %g",
                                            counted(self->ranks, "rank").text, found)
                                      .text);
        else
            product *= (double)(made.sizes[axis] = (int64_t)found);
    }
    if (!failed() && product != self->ranks)
        refuse(self, GRID, "the grid of %s needs %.0f ranks, but the job has %d",
               shape_text(made).text, product, self->ranks);
    return failed() ? (shape){0} : made;
}

/* The job's own ranks are always planned exactly. `check` must answer for any number in seconds. */
static void compile(step *self, sketch_plan *plan, shape grid)
{
    static const double most_work[] = {[EXACT] = 0x1p25, 0x1p26, 0x1p28};
    const argument *given = self->arguments;
    for (precision tried = EXACT;; tried++) {
        formula *source = given[PROGRAM].formula;
        *plan = (sketch_plan){self, source, given[PROGRAM].text,          given[GRID].names,
                              grid, tried,  has_attribute_to_come(source)};
        source->fault = -1;
        rank_grid_open(&plan->grid, grid, self->ranks == comm_size() ? INFINITY : most_work[tried]);
        if (!failed()) walk_program(plan, given[KEEP].names, given[KEEP].name_count);
        if (!failed()) find_demands(plan);
        if (!failed()) order_actions(plan);
        if (!failed()) count_traffic(plan);
        const bool tries_again = plan->grid.work > plan->grid.most_work && tried < WITH_ALL_NEEDED;
        if (tries_again || plan->is_waiting) take_failure();
        if (!tries_again) return;
        sketch_plan_free(plan);
    }
}

/* Whatever the compiler finds is a mistake in the deck, even an index out of range. */
static void blame_program(step *self)
{
    if (!failed() || ran_out_of_memory() || self->at_fault) return;
    formula *source = self->arguments[PROGRAM].formula;
    source->fault = (int)greatest(source->fault, 0);
    const failure cause = take_failure();
    refuse(self, PROGRAM, "%s", cause.message);
}

/* NULL while something is yet to come. */
static sketch_plan *current_plan(step *self)
{
    if (!self->kept) self->kept = allocate_zeroed(1, sizeof(compiled_sketch));
    compiled_sketch *own = self->kept;
    const formula *source = self->arguments[PROGRAM].formula;
    SCOPED(list) now = {0};
    describe_bindings(self->arguments[GRID].formula, &now);
    describe_bindings(source, &now);
    if (failed()) return NULL;
    if (now.count != own->described.count ||
        memcmp(now.items, own->described.items, now.count) != 0) {
        sketch_plan_free(&own->plan);
        const shape grid = read_grid(self);
        own->is_settled = grid.axes && !has_shape_to_come(source);
        if (own->is_settled) compile(self, &own->plan, grid);
        own->is_settled &= !own->plan.is_waiting;
        blame_program(self);
        own->described.count = 0;
        if (!failed()) append_text(&own->described, now.items, now.count);
    }
    return own->is_settled && !failed() ? &own->plan : NULL;
}

static void plan(step *self)
{
    require_own_names(self, KEEP, self->arguments[PROGRAM].formula);
    sketch_plan *made = current_plan(self);
    self->note = phrase_of("plan: made once the shapes are known");
    if (!made) return;
    self->workspace_bytes = made->peak_bytes;
    for (int k = 0; k < self->value_count; k++) {
        const event *result = event_at(made, ((int32_t *)made->results.items)[k]);
        dense *array = &self->values[k]->dense;
        *array = (dense){(element_type)form_at(made, result->form).type,
                         stored_shape(shape_at(made, result->form, (grid_point){0})),
                         .most_held = most_held(made, result)};
        if (made->has_unsure_shapes)
            array->shape = (shape){0};
        else
            self->workspace_bytes =
                fmax(self->workspace_bytes - dense_share_bytes(array, self->ranks), 0);
    }
    self->note = phrase_of("plan: a grid of %s", shape_text(made->grid_shape).text);
}

static void explain(const step *self, list *lines)
{
    const compiled_sketch *own = self->kept;
    if (own && own->is_settled) describe_traffic(&own->plan, lines);
}

static void run(step *self)
{
    sketch_plan *made = current_plan(self);
    if (!made) fail(STEP_FAILED, "an operand has not been made");
    if (!all_ok() || !made) return;
    /* Its passes ask for the same sizes again and again. A loop around it recycles already. */
    if (!self->runs_again) memory_recycle(true), device_recycle(true);
    execute_sketch(made);
    if (!self->runs_again) memory_recycle(false), device_recycle(false);
}

const operation sketch_operation = {
    .name = "sketch",
    .help = "Compile and run a parallel algorithm that is written for a whole grid of ranks",
    .labels_its_results = true,
    .keys =
        {
            [GRID] = {"grid", KEY_FORMULAS,
                      "1 to 4 axes with their sizes, from variables and `ranks`, which they "
                      "multiply to"},
            [PROGRAM] =
                {"program", KEY_FORMULA,
                 "statements on blocks, with split, shift, take, reduce, join, size and for"},
            [KEEP] = {"keep", KEY_NAMES, "names that the program joins, to become values too",
                      .optional = true},
        },
    .values = {{"result", "the last statement", DENSE}},
    .facts = {{"words_moved", "the most elements that a rank received in shift, take and reduce"},
              {"messages", "the most messages that a rank received in those"},
              {"resumed_from", "the share of the work that an earlier run had done",
               .type = FACT_REAL}},
    .phases = {"compute", "communicate", "redistribute"},
    .name_values = name_values,
    .owns_name = owns_name,
    .plan = plan,
    .explain = explain,
    .run = run,
    .free_kept = free_kept,
};
