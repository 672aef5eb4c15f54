/* The operations `decompose` and `recompose`. */
#include "core/log.h"
#include "data/value.h"
#include "mgard/blocks.h"
#include "mgard/transform.h"

#include <float.h>
#include <math.h>

enum { INPUT, LEVELS };
enum { PHASE_REDISTRIBUTE, PHASE_TRANSFORM };

static const char LEVELS_NAME[] = "levels", SIDES_NAME[] = "block_shape";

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
    double *coordinates[MOST_AXES];
    grid_levels levels;
    buffer pyramid, spare;
} workspace;

static void workspace_free(workspace *of)
{
    for (int axis = 0; axis < MOST_AXES; axis++) release(of->coordinates[axis]);
    grid_levels_free(&of->levels);
    buffer_free(&of->pyramid);
    buffer_free(&of->spare);
}

static bool is_within(const level *of, const double *pyramid, double largest)
{
    const int64_t first = of->offset, count = grid_count(of->grid);
    int64_t others = 0;
    FOR_EACH_REDUCING(i, count, reduction(+ : others))
        others += !(fabs(pyramid[first + i]) <= largest);
    return !others;
}

/* Coefficients keep their nodes' places, so each level lies within the one before it. Returns
 * whether the block is finite, which the corrections carry to the last level that they reach. */
static bool transform_block(workspace *work, const block *which, int most_levels, bool is_inverse,
                            lattice from, lattice to, scale ordinary)
{
    const double *coordinates[MOST_AXES];
    for (int k = 0; k < MOST_AXES; k++) {
        const double *whole = work->coordinates[which->axes[k]];
        coordinates[k] = whole ? whole + which->nodes.start[which->axes[k]] : NULL;
    }
    grid_levels *levels = &work->levels;
    double *pyramid = pyramid_for(levels, &work->pyramid,
                                  levels_describe(levels, which->grid, most_levels, coordinates));
    if (failed()) return false;
    normalize_nodes(level_lattice(levels, pyramid, 0), from, which->grid, ordinary);
    if (is_inverse) {
        SCOPED(buffer) zero = buffer_zeroed(1, sizeof(double));
        const lattice zeros = {on_device(&zero, READ), FLOAT64};
        for (int index = 0; index < levels->count; index++) {
            const grid coarse = levels->levels[index + 1].grid;
            copy_nodes(level_lattice(levels, pyramid, index + 1),
                       coarse_nodes(levels, pyramid, index), coarse);
            copy_nodes(coarse_nodes(levels, pyramid, index), zeros, coarse);
        }
        recompose(levels, pyramid, 0);
    } else {
        decompose(levels, pyramid);
        for (int index = levels->count - 1; index >= 0; index--)
            copy_nodes(coarse_nodes(levels, pyramid, index),
                       level_lattice(levels, pyramid, index + 1), levels->levels[index + 1].grid);
    }
    round_nodes(to, level_lattice(levels, pyramid, 0), which->grid);
    if (to.type == FLOAT32) return is_within(levels->levels, pyramid, FLT_MAX);
    return is_within(&levels->levels[is_inverse ? levels->count > 0 : levels->count], pyramid,
                     DBL_MAX);
}

static void transform(step *self, const block_cut *cut, int levels, bool is_inverse)
{
    dense *input = &self->arguments[INPUT].value->dense, *result = &self->values[0]->dense;
    SCOPED(workspace) work = {0};
    for (int axis = 0; axis < MOST_AXES; axis++)
        work.coordinates[axis] = usable_coordinates(input, axis);
    result->labels = labels_of_nodes(&input->labels, all_nodes(input->shape));
    result->layout = layout_of_blocks(cut);
    result->data =
        buffer_of(layout_count(&result->layout, comm_rank()), element_size(result->type));
    void *from = on_device(dense_data_in(input, &result->layout, &work.spare), READ);
    void *to = on_device(&result->data, WRITE);

    timers_enter(&self->context->timers, PHASE_TRANSFORM);
    scale ordinary = unit_scale;
    ordinary.fill = fill_or_nan(input);
    for (block_walk walk = walk_blocks(cut, whole_box(cut->counts), self->context);
         next_block(&walk);) {
        const block *which = &walk.block;
        if (!transform_block(
                &work, which, levels, is_inverse,
                lattice_of_part(&result->layout, from, input->type, which->nodes, which->axes),
                lattice_of_part(&result->layout, to, result->type, which->nodes, which->axes),
                ordinary))
            refuse(self, INPUT,
                   "'%s' is not finite: it has NaN, an infinity or its fill value, or values near "
                   "overflow; refactor and compress take such fields",
                   self->arguments[INPUT].text);
    }
}

static void plan(step *self)
{
    const dense *input = &self->arguments[INPUT].value->dense;
    self->values[0]->dense = (dense){input->type == FLOAT32 ? FLOAT32 : FLOAT64, input->shape};
    self->workspace_bytes =
        16.0 * (double)largest_block(input->shape) + gathered_bytes(input, self->ranks);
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
    set_integer(&result->labels.about, LEVELS_NAME, levels);
    set_attribute(&result->labels.about, SIDES_NAME, ATTRIBUTE_INTEGER, cut.whole.axes, cut.sides);
    self->values[0]->is_complete = all_ok();
}

static void run_recompose(step *self)
{
    const argument *given = &self->arguments[INPUT];
    const dense *input = &given->value->dense;
    const int64_t *levels = find_list(&input->labels.about, LEVELS_NAME, ATTRIBUTE_INTEGER, 1);
    const int64_t *sides =
        find_list(&input->labels.about, SIDES_NAME, ATTRIBUTE_INTEGER, input->shape.axes);
    block_cut cut;
    if (!levels || *levels < 0 || *levels > MOST_LEVELS || !sides ||
        !cut_with(&cut, input->shape, sides)) {
        refuse(self, INPUT,
               "'%s' lacks the attributes %s and %s that decompose gives to coefficients",
               given->text, LEVELS_NAME, SIDES_NAME);
        return;
    }
    transform(self, &cut, (int)*levels, true);
    remove_attribute(&self->values[0]->dense.labels.about, LEVELS_NAME);
    remove_attribute(&self->values[0]->dense.labels.about, SIDES_NAME);
    self->values[0]->is_complete = all_ok();
}

const operation decompose_operation = {
    .name = "decompose",
    .help = "Transform a field into MGARD's multilevel coefficients",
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
    .phases = {[PHASE_REDISTRIBUTE] = "redistribute", [PHASE_TRANSFORM] = "transform"},
    .plan = plan,
    .run = run_decompose,
};

const operation recompose_operation = {
    .name = "recompose",
    .help = "Transform multilevel coefficients back into their field",
    .keys = {[INPUT] = {"coefficients", KEY_VALUE, "what decompose gave", .kinds = DENSE}},
    .values = {{"result", "the field", DENSE}},
    .phases = {[PHASE_REDISTRIBUTE] = "redistribute", [PHASE_TRANSFORM] = "transform"},
    .plan = plan,
    .run = run_recompose,
};
