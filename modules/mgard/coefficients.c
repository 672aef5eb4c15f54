/* The operations `decompose` and `recompose`. */
#include "codec/moves.h"
#include "codec/transform.h"
#include "data/value.h"
#include "mgard/block_pool.h"
#include "mgard/coefficient_marks.h"
#include "ranks/log.h"

#include <float.h>
#include <math.h>

enum { INPUT, LEVELS };

static double workspace_bytes(const dense *field)
{
    return levels_bytes(largest_grid(field->shape), sizeof(double));
}

/* An axis's coordinates as float64; NULL if it has none that can serve. */
static double *usable_coordinates(const dense *array, int axis)
{
    const axis_label *label = &array->labels.axes[axis];
    const int64_t n = axis < array->shape.axes ? array->shape.sizes[axis] : 0;
    double *x = label->coordinates && n > 2 ? allocate(n, sizeof *x) : NULL;
    for (int64_t i = 0; x && i < n; i++) {
        x[i] = element_at(label->coordinates, label->type, i);
        if (i == 0 || (isfinite(x[i] - x[0]) && (x[1] > x[0] ? x[i] > x[i - 1] : x[i] < x[i - 1])))
            continue;
        warn("the coordinates of axis %d neither rise nor fall steadily, so its nodes count as "
             "evenly spaced",
             axis);
        release(x);
        return NULL;
    }
    return x;
}

typedef struct {
    bool is_inverse;
    int most_levels;
    const char *name;
    const dense *input, *result;
    void *from, *to; /* both lie as the result does */
    buffer spare;
    double *coordinates[MOST_AXES];
} transform_job;

static void transform_job_free(transform_job *of)
{
    for (int axis = 0; axis < MOST_AXES; axis++) release(of->coordinates[axis]);
    buffer_free(&of->spare);
}

typedef struct {
    grid_levels levels;
    buffer pyramid;
} block_room;

typedef struct {
    task_queue queue;
    list rooms;
    buffer zero;
} workspace;

static void workspace_free(void *memory)
{
    workspace *of = memory;
    FOR_ITEMS(block_room, room, &of->rooms) {
        grid_levels_free(&room->levels);
        buffer_free(&room->pyramid);
    }
    list_free(&of->rooms);
    buffer_free(&of->zero);
    task_queue_free(&of->queue);
}

static bool is_within(const level *of, const double *pyramid, double largest)
{
    const int64_t first = of->offset, count = grid_count(of->grid);
    int64_t others = 0;
    FOR_EACH_REDUCING(i, count, reduction(+ : others))
        others += !(fabs(pyramid[first + i]) <= largest);
    return !others;
}

/* Coefficients keep their nodes' places, so each level lies within the one before it. */
static void spread_levels(turn *series, const grid_levels *levels, double *pyramid, lattice zeros)
{
    for (int index = 0; index < levels->count; index++) {
        const grid coarse = levels->levels[index + 1].grid;
        copy_nodes(take_turn(series), level_lattice(levels, pyramid, index + 1),
                   coarse_nodes(levels, pyramid, index), coarse);
        copy_nodes(take_turn(series), coarse_nodes(levels, pyramid, index), zeros, coarse);
    }
}

static void nest_levels(turn *series, const grid_levels *levels, double *pyramid)
{
    for (int index = levels->count - 1; index >= 0; index--)
        copy_nodes(take_turn(series), coarse_nodes(levels, pyramid, index),
                   level_lattice(levels, pyramid, index + 1), levels->levels[index + 1].grid);
}

static void transform_block(const transform_job *job, workspace *work, block_room *room,
                            const block *which)
{
    const double *coordinates[MOST_AXES];
    for (int k = 0; k < MOST_AXES; k++) {
        const double *whole = job->coordinates[which->axes[k]];
        coordinates[k] = whole ? whole + which->nodes.start[which->axes[k]] : NULL;
    }
    grid_levels *levels = &room->levels;
    double *pyramid =
        pyramid_for(levels, &room->pyramid,
                    levels_describe(levels, which->grid, job->most_levels, coordinates));
    if (failed()) return;
    const layout *held = &job->result->layout;
    const lattice finest = level_lattice(levels, pyramid, 0);
    scale ordinary = unit_scale;
    ordinary.fill = fill_or_nan(job->input);
    turn series = {&work->queue};
    normalize_nodes(take_turn(&series), finest,
                    lattice_of_part(held, job->from, job->input->type, which->nodes, which->axes),
                    which->grid, ordinary);
    if (job->is_inverse) {
        spread_levels(&series, levels, pyramid, (lattice){on_device(&work->zero, READ), FLOAT64});
        pyramid_recompose(&series, levels, pyramid, 0);
    } else {
        pyramid_decompose(&series, levels, pyramid);
        nest_levels(&series, levels, pyramid);
    }
    round_nodes(series,
                lattice_of_part(held, job->to, job->result->type, which->nodes, which->axes),
                finest, which->grid);
}

/* The corrections carry whatever is not finite to the last level that they reach. */
static void check_finite(const transform_job *job, block_room *room)
{
    const grid_levels *levels = &room->levels;
    const bool is_single = job->result->type == FLOAT32;
    const int telling = is_single ? 0 : job->is_inverse ? levels->count > 0 : levels->count;
    if (!is_within(&levels->levels[telling], on_device(&room->pyramid, READ),
                   is_single ? FLT_MAX : DBL_MAX))
        fail(BAD_INPUT,
             "'%s' is not finite: it has NaN, an infinity or its fill value, or values near "
             "overflow; refactor and compress take such fields",
             job->name);
}

static void transform_batch(void *shared, void *memory, const block *batch, int64_t count)
{
    workspace *work = memory;
    if (!work->zero.count) work->zero = buffer_zeroed(1, sizeof(double));
    block_room *rooms = list_at_least(&work->rooms, count, sizeof *rooms);
    for (int64_t i = 0; i < count && !failed(); i++)
        transform_block(shared, work, &rooms[i], &batch[i]);
    run_queue(&work->queue);
    for (int64_t i = 0; i < count && !failed(); i++) check_finite(shared, &rooms[i]);
}

static void transform(step *self, const block_cut *cut, int levels, bool is_inverse)
{
    dense *input = &self->arguments[INPUT].value->dense, *result = &self->values[0]->dense;
    SCOPED(transform_job) job = {is_inverse, levels, self->arguments[INPUT].text, input, result};
    for (int axis = 0; axis < MOST_AXES; axis++)
        job.coordinates[axis] = usable_coordinates(input, axis);
    result->labels = labels_of_nodes(&input->labels, all_nodes(input->shape));
    result->layout = layout_of_blocks(cut);
    result->data =
        buffer_of(layout_count(&result->layout, comm_rank()), element_size(result->type));
    job.from = on_device(dense_data_in(input, &result->layout, &job.spare), READ);
    job.to = on_device(&result->data, WRITE);

    timers_enter(&self->context->timers, "transform");
    work_through_blocks(cut, whole_box(cut->counts), pool_for(input, workspace_bytes(input)),
                        (block_task){transform_batch, workspace_free, sizeof(workspace)}, &job,
                        self->context);
    if (failed_with(BAD_INPUT)) self->at_fault = &self->arguments[INPUT];
}

static void plan(step *self)
{
    const dense *input = &self->arguments[INPUT].value->dense;
    self->values[0]->dense = (dense){input->type == FLOAT32 ? FLOAT32 : FLOAT64, input->shape};
    self->workspace_bytes = gathered_bytes(input, self->ranks);
    plan_pool(self, input, workspace_bytes(input));
    if (self->ranks > 1)
        self->values[0]->dense.most_held = most_nodes_held(input->shape, self->ranks);
}

static void run_decompose(step *self)
{
    dense *result = &self->values[0]->dense;
    const block_cut cut = cut_of(result->shape);
    int64_t levels = 0;
    for (int axis = 0; axis < cut.whole.axes; axis++)
        levels = greatest(levels, coarsenings_of(longest_side(&cut, axis)));
    if (self->arguments[LEVELS].set) levels = least(levels, self->arguments[LEVELS].integer);
    transform(self, &cut, (int)levels, false);
    set_integer(&self->facts, LEVELS_NAME, levels);
    mark_coefficients(result, levels, &cut);
    self->values[0]->is_complete = all_ok();
}

static void run_recompose(step *self)
{
    const argument *given = &self->arguments[INPUT];
    block_cut cut;
    int levels = 0;
    if (!read_marks(&given->value->dense, &levels, &cut)) {
        refuse(self, INPUT,
               "'%s' lacks the attributes %s and %s that decompose gives to coefficients",
               given->text, LEVELS_NAME, SIDES_NAME);
        return;
    }
    transform(self, &cut, levels, true);
    unmark_coefficients(&self->values[0]->dense);
    self->values[0]->is_complete = all_ok();
}

const operation decompose_operation = {
    .name = "decompose",
    .help = "Transform a field into MGARD's multilevel coefficients",
    .labels_its_results = true,
    .keys =
        {
            [INPUT] = {"field", KEY_VALUE, "a finite field, on its coordinates if it has any",
                       .kinds = DENSE},
            [LEVELS] = {"levels", KEY_INTEGER,
                        "the most coarsenings; by default, all that a block allows",
                        .optional = true, .greatest = INFINITY},
        },
    .values = {{"result", "the coefficients, each at its node", DENSE}},
    .facts = {{LEVELS_NAME, "coarsenings done"}},
    .phases = {"redistribute", "transform"},
    .plan = plan,
    .run = run_decompose,
};

const operation recompose_operation = {
    .name = "recompose",
    .help = "Transform multilevel coefficients back into their field",
    .labels_its_results = true,
    .keys = {[INPUT] = {"coefficients", KEY_VALUE, "what decompose gave", .kinds = DENSE}},
    .values = {{"result", "the field", DENSE}},
    .phases = {"redistribute", "transform"},
    .plan = plan,
    .run = run_recompose,
};
