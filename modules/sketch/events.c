#include "sketch/events.h"

#include "fusion/groups.h"
#include "sketch/statements.h"

#include <math.h>
#include <string.h>

/* An axis whose blocks have all been taken to be as large as the largest. */
typedef struct {
    int64_t parts, block, total;
} even_cut;

void tracer_free(tracer *of) { list_free(&of->evened); }

meaning number_meaning(tracer *in, table_id integers)
{
    return (meaning){NO_EVENT, form_number(in->plan, (form){true, INT64, true, integers})};
}

static meaning add_event(tracer *in, event made, const meaning *operands, int count)
{
    sketch_plan *plan = in->plan;
    made.first_operand = (int32_t)plan->operands.count;
    made.operand_count = (int16_t)count;
    made.statement = in->statement;
    made.era = in->era;
    made.whole_copy = made.last_user = NO_EVENT;
    made.first_use = INT32_MAX;
    made.varies |= axes_of(&plan->grid, shapes_of(plan, &made));
    if (!made.is_vast) made.footprint = (float)most_elements(&plan->grid, shapes_of(plan, &made));
    if (plan->events.count == MOST_EVENTS || plan->operands.count > 8L * MOST_EVENTS)
        fail(BAD_INPUT,
             "its loops unroll to more than the limit of %d statements; put the sketch "
             "within a `loop`",
             MOST_EVENTS);
    FOR_ALL(one, operands, count) LIST_APPEND(&plan->operands, meaning, one->event, one->form);
    event *added = failed() ? NULL : list_extend(&plan->events, 1, sizeof *added);
    if (!added) return HARMLESS;
    *added = made;
    return (meaning){(int32_t)plan->events.count - 1, made.form};
}

static int32_t array_form(sketch_plan *in, int32_t model, table_id shapes)
{
    const form like = form_at(in, model);
    return form_number(in, (form){false, like.type, like.is_weak, shapes});
}

static table_id uniform_shapes(sketch_plan *in, shape sizes)
{
    return uniform_table(&in->grid, shape_entry(&in->grid, sizes));
}

meaning trace_earlier_value(tracer *in, const syntax *at, value *earlier)
{
    if (earlier->kind == RECORD)
        return fail(BAD_INPUT, "a sketch takes arrays, not a %s", earlier->record.type), HARMLESS;
    const form own = {false, earlier->kind == DENSE ? earlier->dense.type : FLOAT64, false,
                      uniform_shapes(in->plan, value_shape(earlier)), earlier};
    return add_event(
        in, (event){at, form_number(in->plan, own), .kind = EARLIER_VALUE, .is_global = true}, NULL,
        0);
}

/* A number becomes an array with no axes, and a tuple a vector. */
static meaning as_event(tracer *in, meaning x)
{
    if (x.event != NO_EVENT || failed()) return x;
    sketch_plan *plan = in->plan;
    const form own = form_at(plan, x.form);
    const shape sizes =
        own.is_tuple ? (shape){1, {tuple_at(plan, own, (grid_point){0})->count}} : (shape){0};
    return add_event(in,
                     (event){NULL, array_form(plan, x.form, uniform_shapes(plan, sizes)),
                             .kind = STATEMENT_RESULT,
                             .varies = axes_of(&plan->grid, (table_id)own.table)},
                     &x, 1);
}

static void require_dense(const sketch_plan *in, meaning x)
{
    const value *earlier = form_at(in, x.form).earlier;
    if (earlier && earlier->kind != DENSE)
        fail(BAD_INPUT, "a block is dense; write split(dense(...), ...) of a sparse matrix");
}

static meaning as_block(tracer *in, const syntax *at, meaning x)
{
    x = as_event(in, x);
    if (failed() || !event_at(in->plan, x.event)->is_global) return x;
    const int32_t known = event_at(in->plan, x.event)->whole_copy;
    if (known != NO_EVENT) return (meaning){known, event_at(in->plan, known)->form};
    const meaning copy = trace_split(in, at, x, NO_CUTS, 0);
    event_at(in->plan, x.event)->whole_copy = copy.event;
    return copy;
}

/* What is made of global values alone is global too, and so takes no whole copies. */
meaning trace_statement(tracer *in, const syntax *at, meaning *operands)
{
    sketch_plan *plan = in->plan;
    const outcome found = outcome_of(plan, at, operands);
    if (failed() || form_at(plan, found.form).is_number || form_at(plan, found.form).is_tuple)
        return (meaning){NO_EVENT, found.form};
    const int count = (int)part_of(plan, at)->operands.count;
    event made = {at, found.form, .kind = STATEMENT_RESULT};
    bool reads_block = false;
    for (int k = 0; k < count; k++) {
        if (operands[k].form == NO_FORM) continue;
        made.varies |= axes_of(&plan->grid, (table_id)form_at(plan, operands[k].form).table);
        if (!(found.reads & operand_bit(k))) operands[k].event = NO_EVENT;
        if (operands[k].event == NO_EVENT) continue;
        const event *read = event_at(plan, operands[k].event);
        made.varies |= read->varies;
        made.footprint = fmaxf(made.footprint, read->footprint);
        *(read->is_global ? &made.is_global : &reads_block) = true;
    }
    made.is_vast =
        is_vast((double)most_elements(&plan->grid, shapes_of(plan, &made)), made.footprint);
    made.is_global &= !reads_block && !made.varies && !made.is_vast;
    FOR_ALL(one, operands, made.is_global ? 0 : count)
        if (one->event != NO_EVENT) *one = as_block(in, at, *one);
    return add_event(in, made, operands, count);
}

static int64_t cuts_word(axis_cuts cuts)
{
    uint32_t bytes;
    memcpy(&bytes, &cuts, sizeof bytes);
    return bytes;
}

static table_id shapes_of_parts(tracer *in, table_id wholes, axis_cuts cuts)
{
    rank_grid *grid = &in->plan->grid;
    const grid_table given = table_at(grid, wholes);
    const shape first = shape_in(grid, *given.entries);
    unsigned axes = given.axes;
    for (int axis = 0; axis < first.axes; axis++) {
        if (cuts.along[axis] == NO_AXIS) continue;
        const int64_t parts = grid->sizes[cuts.along[axis]], total = first.sizes[axis];
        if (in->plan->precision != EXACT)
            LIST_APPEND(&in->evened, even_cut, parts, divide_up(total, parts), total);
        else if (given.axes || total % parts)
            axes |= 1U << cuts.along[axis];
    }
    const grid_table made = draft_table(grid, axes);
    FOR_POINTS(point, grid, axes) {
        const shape whole = shape_in(grid, entry_at(&given, point));
        const box own =
            box_of_cuts(grid, whole, cuts, in->plan->precision == EXACT ? point : (grid_point){0});
        *place_in_table(&made, point) = shape_entry(grid, shape_of(whole.axes, own.sizes));
    }
    return file_table(grid, made);
}

static bool has_axes_for(const syntax *at, shape sizes, int count)
{
    return count <= sizes.axes || fail(BAD_INPUT, "%s has %d axes or Nones for an array with %ld",
                                       at->word, count, sizes.axes);
}

meaning trace_split(tracer *in, const syntax *at, meaning x, axis_cuts cuts, int count)
{
    sketch_plan *plan = in->plan;
    x = as_event(in, x);
    require_dense(plan, x);
    if (failed() || !has_axes_for(at, shape_at(plan, x.form, (grid_point){0}), count))
        return HARMLESS;
    const event *whole = event_at(plan, x.event);
    table_id shapes;
    ASK(shapes, plan, shapes_of_parts(in, shapes_of(plan, whole), cuts), ASK_SPLIT,
        shapes_of(plan, whole), cuts_word(cuts));
    event made = {at,
                  array_form(plan, x.form, shapes),
                  .kind = whole->is_global ? SPLIT_BLOCK : OWN_PART,
                  .cuts = cuts,
                  .varies = whole->varies,
                  .footprint = whole->footprint};
    for (int axis = 0; axis < MOST_AXES; axis++)
        if (plan->grid.sizes[axis] > 1) made.varies |= axes_of_cuts(cuts) & 1U << axis;
    made.is_vast =
        whole->is_vast && is_vast((double)most_elements(&plan->grid, shapes), made.footprint);
    return add_event(in, made, &x, 1);
}

static int64_t joined_size(tracer *in, const grid_table *blocks, int axis, int along)
{
    rank_grid *grid = &in->plan->grid;
    const int64_t first = stored_shape(shape_in(grid, *blocks->entries)).sizes[axis];
    if (along == NO_AXIS) return first;
    int64_t total = 0;
    FOR_ITEMS(const even_cut, one, &in->evened) {
        if (one->parts != grid->sizes[along] || one->block != first) continue;
        in->plan->has_unsure_shapes |= total && total != one->total;
        total = one->total;
    }
    if (total) return total;
    FOR_POINTS(point, grid, 1U << along)
        total += stored_shape(shape_in(grid, entry_at(blocks, point))).sizes[axis];
    return total;
}

/* Along each of its axes, a block must be as long as the one at 0 on the grid's other axes. */
static table_id shape_of_join(tracer *in, table_id shapes, axis_cuts cuts)
{
    rank_grid *grid = &in->plan->grid;
    const grid_table blocks = table_at(grid, shapes);
    shape whole = shape_in(grid, *blocks.entries);
    if (axes_of_cuts(cuts)) whole = stored_shape(whole);
    FOR_POINTS(point, grid, blocks.axes & axes_of_cuts(cuts)) {
        const shape own = shape_in(grid, entry_at(&blocks, point));
        for (int axis = 0; axis < own.axes; axis++) {
            const int along = (int)cuts.along[axis];
            const grid_point other = along == NO_AXIS
                                         ? (grid_point){0}
                                         : moved_to((grid_point){0}, along, point.at[along]);
            const shape model = shape_in(grid, entry_at(&blocks, other));
            if (own.sizes[axis] != model.sizes[axis])
                fail(BAD_INPUT,
                     "the shapes %s at %s and %s at %s do not fit together along axis %d",
                     shape_text(own).text, point_text(in->plan, point, axes_of_cuts(cuts)).text,
                     shape_text(model).text, point_text(in->plan, other, axes_of_cuts(cuts)).text,
                     axis);
        }
    }
    for (int axis = 0; axis < whole.axes; axis++)
        whole.sizes[axis] = joined_size(in, &blocks, axis, cuts.along[axis]);
    if (!shape_count(whole) || !shape_is_countable(whole))
        fail(BAD_INPUT, "a value cannot be %s", shape_text(whole).text);
    return uniform_shapes(in->plan, whole);
}

/* The pieces of a scattered fold are joined where they lie, and need not be gathered. */
meaning trace_join(tracer *in, const syntax *at, meaning x, axis_cuts cuts, int count)
{
    sketch_plan *plan = in->plan;
    x = as_block(in, at, x);
    if (failed() || !has_axes_for(at, stored_shape(shape_at(plan, x.form, (grid_point){0})), count))
        return HARMLESS;
    const event *blocks = event_at(plan, x.event);
    event made = {at, .kind = JOINED_VALUE, .axis = NO_AXIS, .cuts = cuts, .is_global = true};
    if (blocks->kind == GATHERED_PIECES && !(axes_of_cuts(cuts) >> blocks->axis & 1)) {
        made.axis = blocks->axis;
        x = *operands_of(plan, blocks);
    }
    table_id whole;
    ASK(whole, plan, shape_of_join(in, shapes_of(plan, blocks), cuts), ASK_JOIN,
        shapes_of(plan, blocks), cuts_word(cuts));
    made.form = array_form(plan, x.form, whole);
    return add_event(in, made, &x, 1);
}

/* The compiler moves and folds these itself, so that they can give shapes and bounds. */
static bool is_known_integer(const sketch_plan *in, meaning x)
{
    return form_at(in, x.form).is_number && form_at(in, x.form).type == INT64;
}

static meaning number_like(sketch_plan *in, meaning model, table_id integers)
{
    form made = form_at(in, model.form);
    made.table = integers;
    return (meaning){NO_EVENT, form_number(in, made)};
}

static table_id source_positions(rank_grid *grid, int axis, table_id given, bool is_relative)
{
    const grid_table numbers = table_at(grid, given);
    const grid_table made = draft_table(grid, numbers.axes | (unsigned)is_relative << axis);
    const int64_t size = grid->sizes[axis];
    FOR_POINTS(point, grid, made.axes)
        *place_in_table(&made, point) =
            (entry_at(&numbers, point) % size + size + (is_relative ? point.at[axis] : 0)) % size;
    return file_table(grid, made);
}

static table_id copied_entries(rank_grid *grid, int axis, table_id positions, table_id entries)
{
    const grid_table sources = table_at(grid, positions), before = table_at(grid, entries);
    if (!(before.axes >> axis & 1)) return entries;
    const grid_table made = draft_table(grid, (before.axes & ~(1U << axis)) | sources.axes);
    FOR_POINTS(point, grid, made.axes)
        *place_in_table(&made, point) =
            entry_at(&before, moved_to(point, axis, entry_at(&sources, point)));
    return file_table(grid, made);
}

meaning trace_copy(tracer *in, const syntax *at, meaning x, int axis, table_id positions,
                   bool is_relative)
{
    sketch_plan *plan = in->plan;
    if (!is_known_integer(plan, x)) x = as_block(in, at, x);
    if (failed() || plan->grid.sizes[axis] == 1) return x;
    event made = {at, .kind = COPIED_BLOCK, .axis = (int8_t)axis};
    ASK(made.sources, plan, source_positions(&plan->grid, axis, positions, is_relative),
        ASK_SOURCES, axis, positions, is_relative);
    const table_id before = (table_id)form_at(plan, x.form).table;
    table_id after;
    ASK(after, plan, copied_entries(&plan->grid, axis, made.sources, before), ASK_COPY, axis,
        made.sources, before);
    if (x.event == NO_EVENT) return number_like(plan, x, after);
    made.form = array_form(plan, x.form, after);
    made.varies = event_at(plan, x.event)->varies;
    if (made.varies >> axis & 1)
        made.varies = (made.varies & ~(1U << axis)) | axes_of(&plan->grid, made.sources);
    return add_event(in, made, &x, 1);
}

static void refuse_unequal_shapes(sketch_plan *in, table_id shapes, int axis)
{
    const grid_table all = table_at(&in->grid, shapes);
    FOR_POINTS(point, &in->grid, all.axes) {
        const int64_t own = entry_at(&all, point), first = entry_at(&all, moved_to(point, axis, 0));
        if (own != first)
            fail(BAD_INPUT,
                 "reduce needs one shape along %s, but the block at %s is %s, and the first %s",
                 in->axis_names[axis], point_text(in, point, all.axes).text,
                 shape_text(shape_in(&in->grid, own)).text,
                 shape_text(shape_in(&in->grid, first)).text);
    }
}

static table_id folded_integers(rank_grid *grid, table_id integers, int axis, fold_kind fold)
{
    const grid_table terms = table_at(grid, integers),
                     made = draft_table(grid, terms.axes & ~(1U << axis));
    FOR_POINTS(point, grid, terms.axes | 1U << axis) {
        int64_t *so_far = place_in_table(&made, point), own = entry_at(&terms, point);
        if (!point.at[axis])
            *so_far = own;
        else if (fold == SUM)
            *so_far = (int64_t)((uint64_t)*so_far + (uint64_t)own);
        else
            *so_far = fold == LEAST ? least(*so_far, own) : greatest(*so_far, own);
    }
    return file_table(grid, made);
}

/* Scattering moves the fewest words, in a message from every other rank. */
meaning trace_reduce(tracer *in, const syntax *at, meaning x, int axis, fold_kind fold)
{
    enum { FEW_RANKS = 32, LONG_MESSAGE = 1024 };
    sketch_plan *plan = in->plan;
    const int64_t size = plan->grid.sizes[axis];
    if (is_known_integer(plan, x))
        return number_like(
            plan, x,
            folded_integers(&plan->grid, (table_id)form_at(plan, x.form).table, axis, fold));
    x = as_block(in, at, x);
    if (failed() || size == 1) return x;
    const event *block = event_at(plan, x.event);
    form own = form_at(plan, x.form);
    if (axes_of(&plan->grid, (table_id)own.table) >> axis & 1)
        refuse_unequal_shapes(plan, (table_id)own.table, axis);
    const bool scatters = most_elements(&plan->grid, (table_id)own.table) >=
                          size * (size <= FEW_RANKS ? 1 : LONG_MESSAGE);
    event made = {at,
                  x.form,
                  .kind = scatters ? SCATTERED_FOLD : TREE_FOLD,
                  .axis = (int8_t)axis,
                  .fold = (int8_t)(fold + (own.type == INT64 ? WHOLE_SUM - SUM : 0)),
                  .varies = block->varies | 1U << axis};
    x = add_event(in, made, &x, 1);
    made.kind = scatters ? GATHERED_PIECES : COPIED_BLOCK; /* from the rank at 0 */
    made.ends_reduction = true;
    made.varies &= ~(1U << axis);
    return add_event(in, made, &x, 1);
}

meaning trace_result(tracer *in, const syntax *at, meaning x, const char *what)
{
    x = as_event(in, x);
    require_dense(in->plan, x);
    if (failed() || event_at(in->plan, x.event)->is_global) return x;
    const unsigned varies = event_at(in->plan, x.event)->varies;
    if (varies)
        fail(BAD_INPUT,
             "%s is a block that may differ along %s; join(...) makes one value of those", what,
             in->plan->axis_names[__builtin_ctz(varies)]);
    return trace_join(in, at, x, NO_CUTS, 0);
}
