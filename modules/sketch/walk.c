#include "sketch/walk.h"

#include "sketch/events.h"
#include "sketch/statements.h"

#include <math.h>
#include <string.h>

typedef struct {
    tracer tracer;
    sketch_plan *plan;
    meaning *own, *outer;   /* by own name and by binding; with no form until they are set */
    const syntax **setters; /* by own name: the last statement to set it */
    int64_t passes;
} walker;

static void walker_free(walker *of)
{
    tracer_free(&of->tracer);
    release(of->own);
    release(of->outer);
    release((void *)of->setters);
}

static const meaning USUAL = {NO_EVENT, NO_FORM};

fold_kind fold_named(const char *word)
{
    return !strcmp(word, "sum")   ? SUM
           : !strcmp(word, "min") ? LEAST
           : !strcmp(word, "max") ? GREATEST
                                  : NO_FOLD;
}

static int find_axis(const sketch_plan *in, const char *name)
{
    for (int axis = 0; axis < in->grid_shape.axes; axis++)
        if (strcmp(in->axis_names[axis], name) == 0) return axis;
    return NO_AXIS;
}

static meaning coordinates(walker *w, int axis)
{
    rank_grid *grid = &w->plan->grid;
    const grid_table made = draft_table(grid, 1U << axis);
    FOR_POINTS(point, grid, made.axes) *place_in_table(&made, point) = point.at[axis];
    return number_meaning(&w->tracer, file_table(grid, made));
}

static meaning meaning_of(walker *w, const syntax *of);

/* NULL if the name has no meaning from outside. */
static const syntax *outer_mention(const formula *in, const char *name)
{
    FOR_ALL(one, in->tree, in->node_count)
        if (one->kind == OUTER_NAME && strcmp(one->word, name) == 0 &&
            !((binding *)in->bindings.items)[one->index].takes_member)
            return one;
    return NULL;
}

/* With loops, whether a name has been set yet does not follow from its place in the text. */
static meaning meaning_of_name(walker *w, const syntax *of)
{
    const int own = study_expression(w->plan, of)->own_name;
    if (own >= 0 && w->own[own].form != NO_FORM) return w->own[own];
    const syntax *outer = of->kind == OWN_NAME ? outer_mention(w->plan->source, of->word) : NULL;
    if (outer) return meaning_of(w, outer);
    if (of->kind == OWN_NAME)
        return fail(BAD_INPUT, "'%s' is not set, since its loop has taken no pass", of->word),
               HARMLESS;

    const int index = (of->kind == MEMBER ? of->first : of)->index;
    const binding *name = (binding *)w->plan->source->bindings.items + index;
    meaning *known = &w->outer[index];
    if (known->form != NO_FORM) return *known;
    const int axis = name->is_local ? find_axis(w->plan, name->name) : NO_AXIS;
    if (axis >= 0) return *known = coordinates(w, axis);
    if (name->is_local)
        return fail(BAD_INPUT, "'%s' is a function, or the way to reduce", name->name), HARMLESS;

    return name->holder || !name->value
               ? USUAL
               : (*known = trace_earlier_value(&w->tracer, of, name->value));
}

static meaning meaning_of_call(walker *w, const syntax *call);

static meaning meaning_of(walker *w, const syntax *of)
{
    const list *written = &study_expression(w->plan, of)->operands;
    SCOPED_MEMORY meaning *operands = allocate(written->count, sizeof *operands);
    for (int64_t k = 0; k < written->count && !failed(); k++) {
        const syntax *one = ((const syntax **)written->items)[k];
        operands[k] = one->kind == CALL ? meaning_of_call(w, one) : meaning_of_name(w, one);
        if (blame_part(w->plan, one) && one == of && operands[k].form != NO_FORM)
            return operands[k];
    }
    const meaning made = failed() ? HARMLESS : trace_statement(&w->tracer, of, operands);
    return blame_part(w->plan, of) ? made : HARMLESS;
}

static table_id integers_of(walker *w, const syntax *of, const char *what)
{
    const form found = form_at(w->plan, meaning_of(w, of).form);
    if (!found.is_number) refuse_unknown(w->plan, of, what);
    if (found.type != INT64)
        fail(BAD_INPUT, "%s must be an integer; // and int64(...) give one", what);
    return blame_part(w->plan, of) ? (table_id)found.table : ON_NO_RANK;
}

static int axis_of(walker *w, const syntax *of)
{
    const int axis = of->kind == OUTER_NAME ? find_axis(w->plan, of->word) : NO_AXIS;
    phrase all = {0};
    FOR_ALL(name, w->plan->axis_names, axis == NO_AXIS ? w->plan->grid_shape.axes : 0)
        phrase_list(&all, *name);
    if (axis == NO_AXIS) fail(BAD_INPUT, "expected one of the grid's axes (%s) here", all.text);
    blame_part(w->plan, of);
    return axis == NO_AXIS ? 0 : axis;
}

static axis_cuts cuts_of(walker *w, const syntax *first)
{
    axis_cuts made = NO_CUTS;
    int8_t *next = made.along;
    for (const syntax *one = first; one; one = one->next, next++) {
        if (one->kind == NONE_SYNTAX) continue;
        const int axis = axis_of(w, one);
        if (axes_of_cuts(made) >> axis & 1)
            fail(BAD_INPUT, "the axis %s is named twice", one->word);
        blame_part(w->plan, one);
        *next = (int8_t)axis;
    }
    return made;
}

/* Returns how many there are, if they fit the form. */
static int count_arguments(const syntax *call, int fewest, int most, const char *form)
{
    int count = 0;
    bool has_keyword = false;
    for (const syntax *one = call->first; one; one = one->next, count++)
        has_keyword |= one->kind == KEYWORD;
    if (count >= fewest && count <= most && !has_keyword) return count;
    return fail(BAD_INPUT, "write %s(%s)", call->word, form);
}

static meaning size_call(walker *w, const syntax *call)
{
    const int axis = count_arguments(call, 1, 1, "axis") ? axis_of(w, call->first) : 0;
    return number_meaning(&w->tracer, uniform_table(&w->plan->grid, w->plan->grid.sizes[axis]));
}

static meaning split_or_join_call(walker *w, const syntax *call, bool splits)
{
    const int count = count_arguments(call, 1, 1 + MOST_AXES, "x, an axis or None for each of x's");
    if (!count) return HARMLESS;
    const meaning x = meaning_of(w, call->first);
    const axis_cuts cuts = cuts_of(w, call->first->next);
    return (splits ? trace_split : trace_join)(&w->tracer, call, x, cuts, count - 1);
}

static meaning shift_or_take_call(walker *w, const syntax *call, bool shifts)
{
    if (!count_arguments(call, 3, 3, shifts ? "X, axis, by" : "X, axis, at")) return HARMLESS;
    const meaning x = meaning_of(w, call->first);
    const int axis = axis_of(w, call->first->next);
    const table_id positions = integers_of(w, call->first->next->next,
                                           shifts ? "a shift's distance" : "the position to take");
    return trace_copy(&w->tracer, call, x, axis, positions, shifts);
}

static meaning reduce_call(walker *w, const syntax *call)
{
    if (!count_arguments(call, 2, 3, "X, axis), or with min or max: reduce(X, axis, min"))
        return HARMLESS;
    const meaning x = meaning_of(w, call->first);
    const int axis = axis_of(w, call->first->next);
    const syntax *way = call->first->next->next;
    fold_kind fold = SUM;
    if (way) fold = way->kind == OUTER_NAME ? fold_named(way->word) : NO_FOLD;
    if (!fold) fail(BAD_INPUT, "reduce takes the sum, min or max");
    return trace_reduce(&w->tracer, call, x, axis, fold);
}

static meaning meaning_of_call(walker *w, const syntax *call)
{
    const bool splits = !strcmp(call->word, "split");
    if (splits || !strcmp(call->word, "join")) return split_or_join_call(w, call, splits);
    if (!strcmp(call->word, "size")) return size_call(w, call);
    if (!strcmp(call->word, "reduce")) return reduce_call(w, call);
    return shift_or_take_call(w, call, !strcmp(call->word, "shift"));
}

static bool mentions(const syntax *first, const char *name)
{
    for (const syntax *one = first; one; one = one->next)
        if (((one->kind == OWN_NAME || one->kind == OUTER_NAME) && !strcmp(one->word, name)) ||
            mentions(one->first, name))
            return true;
    return false;
}

/* As Python's range. */
static void read_range(walker *w, const syntax *call, int64_t *start, int64_t *stride,
                       int64_t *count)
{
    const int given = count_arguments(call, 1, 3, "stop), or range(start, stop, step");
    int64_t bounds[3] = {0, 0, 1}, *next = bounds + (given == 1);
    for (const syntax *one = call->first; one && !failed(); one = one->next) {
        const table_id found = integers_of(w, one, "a loop's count");
        const unsigned axes = axes_of(&w->plan->grid, found);
        if (axes)
            fail(BAD_INPUT, "a loop's count may not depend on the rank, and this differs along %s",
                 w->plan->axis_names[__builtin_ctz(axes)]);
        *next++ = look_up(&w->plan->grid, found, (grid_point){0});
        blame_part(w->plan, one);
    }
    if (!bounds[2]) fail(BAD_INPUT, "a range's step may not be 0");
    const double passes =
        failed() ? 0 : fmax(ceil(((double)bounds[1] - (double)bounds[0]) / (double)bounds[2]), 0);
    if (passes + (double)w->passes > MOST_EVENTS)
        fail(BAD_INPUT,
             "its loops take more than the limit of %d passes; put the sketch within a `loop`",
             MOST_EVENTS);
    *start = bounds[0], *stride = bounds[2];
    *count = blame_part(w->plan, call) ? (int64_t)passes : 0;
    w->passes += *count;
}

static meaning walk_statements(walker *w, const syntax *first);

static void walk_loop(walker *w, const syntax *loop)
{
    int64_t start, stride, count;
    read_range(w, loop->first, &start, &stride, &count);
    const bool is_mentioned = mentions(loop->first->next, loop->word);
    for (int64_t pass = 0; pass < count && !failed(); pass++) {
        const int64_t counter = (int64_t)((uint64_t)start + (uint64_t)pass * (uint64_t)stride);
        w->tracer.era++;
        if (is_mentioned || pass == count - 1)
            w->own[loop->index] =
                number_meaning(&w->tracer, uniform_table(&w->plan->grid, counter));
        walk_statements(w, loop->first->next);
        if (failed()) locate_failure("with %s = %ld", loop->word, counter);
    }
    w->tracer.era++;
}

/* Returns the last one's meaning. */
static meaning walk_statements(walker *w, const syntax *first)
{
    meaning last = HARMLESS;
    for (const syntax *one = first; one && !failed(); one = one->next) {
        w->tracer.statement = one->offset;
        if (one->word && find_axis(w->plan, one->word) != NO_AXIS)
            fail(BAD_INPUT, "'%s' is an axis of the grid, and cannot be set", one->word);
        if (!blame_part(w->plan, one)) break;
        if (one->kind == LOOP) {
            walk_loop(w, one);
            continue;
        }
        last = meaning_of(w, one->first);
        if (one->word) w->own[one->index] = last, w->setters[one->index] = one;
    }
    return last;
}

static meaning *unset_meanings(int64_t count)
{
    meaning *made = allocate(count, sizeof *made);
    FOR_ALL(one, made, made ? count : 0) *one = USUAL;
    return made;
}

void walk_program(sketch_plan *plan, const char *const *kept, int kept_count)
{
    const formula *source = plan->source;
    SCOPED(walker) w = {
        {plan},
        plan,
        unset_meanings(source->own_names.count),
        unset_meanings(source->bindings.count),
        (const syntax **)allocate_zeroed(source->own_names.count, sizeof(syntax *))};
    plan->parts = allocate_zeroed(source->node_count, sizeof *plan->parts);
    number_meaning(&w.tracer, ON_NO_RANK);
    const syntax *last = source->statements;
    while (last->next) last = last->next;
    if (last->kind == LOOP)
        fail(BAD_INPUT, "a sketch must end with its result, and not with a loop");
    meaning found = failed() ? HARMLESS : walk_statements(&w, source->statements);
    for (int k = 0; k <= kept_count && !failed(); k++) {
        const int name = k ? formula_own_name(source, kept[k - 1]) : 0;
        if (k) found = w.own[name];
        const phrase what = k ? phrase_of("'%s'", kept[k - 1]) : phrase_of("the result");
        if (found.form == NO_FORM)
            fail(BAD_INPUT, "%s is not set, since its loop has taken no pass", what.text);
        else
            found = trace_result(&w.tracer, last, found, what.text);
        blame_part(plan, k && w.setters[name] ? w.setters[name] : last);
        LIST_APPEND(&plan->results, int32_t, found.event);
    }
    blame_part(plan, last);
}
