#include "fusion/stage.h"

#include "formula/costs.h"

#include <math.h>
#include <string.h>

typedef struct {
    bool *is_stored;
    int stages;
} builder;

static stage *build(builder *b, node *x);

void stage_destroy(stage *of)
{
    if (!of) return;
    for (int k = 0; k < of->source_count; k++) stage_destroy(of->sources[k].nested);
    program_free(&of->program);
    release(of->sources);
    release(of);
}

static stage_source source_of(builder *b, node *x, view how)
{
    if (b->stages >= MOST_STAGES - 2 && x->kind != POSITIONS) b->is_stored[x->id] = true;
    const bool is_ready = b->is_stored[x->id] || x->kind == POSITIONS;
    return (stage_source){x, how, is_ready ? NULL : build(b, x)};
}

/* Whether a BLAS can read it where it lies. */
static bool has_unit_stride(const node *seen, view how, shape operand)
{
    int inner = (int)seen->shape.axes - 1;
    while (inner > 0 && seen->shape.sizes[inner] == 1) inner--;
    bool fits = inner >= 0 && how.step[inner] == 1 && seen->kind != POSITIONS &&
                view_repeats(how, operand) == 1;
    for (int axis = 0; axis < seen->shape.axes; axis++)
        fits &= how.step[axis] >= 0 && (double)how.step[axis] * node_count(seen) <=
                                           INT32_MAX * (double)seen->shape.sizes[0];
    return fits;
}

static void add_operands(builder *b, stage *to)
{
    const shape a = to->node->inputs[0]->shape;
    to->space = (shape){3, {a.sizes[0], to->node->shape.sizes[1], a.sizes[1]}};
    to->reduced = 1 << PRODUCT_DEPTH_AXIS;
    to->sources = allocate_zeroed(2, sizeof *to->sources);
    if (greatest(to->space.sizes[0], greatest(to->space.sizes[1], a.sizes[1])) > INT32_MAX)
        fail(BAD_INPUT, "a product of dense matrices has a side beyond the limit of %d", INT32_MAX);
    for (int side = 0; side < 2 && !failed(); side++) {
        node *operand = to->node->inputs[side];
        view place = view_of_origin(), how;
        view_follow(&place, side, side, 0, 1);
        view_follow(&place, !side, PRODUCT_DEPTH_AXIS, 0, 1);
        place = view_tidied(place, operand->shape, to->space);
        node *seen = viewed_node(operand, &how);
        to->sources[to->source_count++] = has_unit_stride(seen, how, operand->shape)
                                              ? source_of(b, seen, view_through(place, how))
                                              : (stage_source){operand, place, build(b, operand)};
    }
}

static void add_program(builder *b, stage *to)
{
    const bool folds = to->kind == FOLD_STAGE;
    node *root = folds ? to->node->inputs[0] : to->node;
    to->space = root->shape;
    to->reduced = (unsigned)to->node->reduced;
    if (folds) to->pairs = pair_fold_of(to->node, b->is_stored, &to->program);
    for (node *crowded_out;
         !to->pairs.components &&
         (crowded_out = compile_program(&to->program, root, folds,
                                        folds ? to->node->inputs[1] : NULL, b->is_stored)) &&
         !failed();) {
        b->is_stored[crowded_out->id] = true;
        program_free(&to->program);
    }
    const program_source *read = to->program.sources.items;
    to->sources = allocate_zeroed(to->program.sources.count, sizeof *to->sources);
    for (; to->source_count < to->program.sources.count && !failed(); read++)
        to->sources[to->source_count++] = source_of(b, read->node, read->view);
    if (folds && !failed()) to->search = product_search_of(to->node, &to->program, b->is_stored);
}

static stage *build(builder *b, node *x)
{
    stage *made = allocate_zeroed(1, sizeof *made);
    if (!made) return NULL;
    *made = (stage){x->kind == PRODUCT     ? PRODUCT_STAGE
                    : x->kind == REDUCTION ? FOLD_STAGE
                                           : MAP_STAGE,
                    x, .index = b->stages++};
    (made->kind == PRODUCT_STAGE ? add_operands : add_program)(b, made);
    return made;
}

stage *stage_of(node *root, bool *is_stored) { return build(&(builder){is_stored}, root); }

box kept_box(const stage *of, box space)
{
    for (int axis = 0; axis < MOST_AXES; axis++)
        if (of->reduced >> axis & 1)
            space.start[axis] = 0, space.sizes[axis] = space.sizes[axis] > 0;
    return space;
}

box space_box(const stage *of, box kept)
{
    const box whole = whole_box(of->space);
    for (int axis = 0; axis < MOST_AXES; axis++)
        if (of->reduced >> axis & 1) kept.sizes[axis] = whole.sizes[axis];
    return kept;
}

static double volume_of(const int64_t sizes[MOST_AXES])
{
    return (double)sizes[0] * (double)sizes[1] * (double)sizes[2] * (double)sizes[3];
}

static box source_box(const stage_source *of, const int64_t sizes[MOST_AXES])
{
    /* A product's space may have more points than 64 bits count. */
    box seen = {0};
    for (int axis = 0; axis < MOST_AXES; axis++)
        seen.sizes[axis] =
            1 + (of->view.axis[axis] == NO_AXIS
                     ? 0
                     : __builtin_labs(of->view.step[axis]) * (sizes[of->view.axis[axis]] - 1));
    return seen;
}

static double source_words(const stage_source *of, const int64_t sizes[MOST_AXES])
{
    return volume_of(source_box(of, sizes).sizes);
}

void shrink_to_fit(int64_t sizes[MOST_AXES], box_measure *measure, const void *of, double most)
{
    const double least_gain = 0.02;
    for (double now; (now = measure(of, sizes)) > most;) {
        int chosen = -1;
        double best = 0;
        for (int axis = 0; axis < MOST_AXES; axis++) {
            const int64_t size = sizes[axis];
            if (size < 2) continue;
            sizes[axis] = divide_up(size, 2);
            const double gain = now - measure(of, sizes), merit = gain * sqrt((double)size);
            sizes[axis] = size;
            if (gain >= least_gain * now && merit > best) best = merit, chosen = axis;
        }
        if (chosen < 0) return;
        sizes[chosen] = divide_up(sizes[chosen], 2);
    }
}

static double nested_words(const void *whose, const int64_t sizes[MOST_AXES])
{
    const stage *of = whose;
    double words = 0;
    for (int k = 0; k < of->source_count; k++)
        if (of->sources[k].nested) words += source_words(&of->sources[k], sizes);
    return words;
}

/* A deep product packs its operands again for each block, and so wants large ones. */
static double usual_block_words(const stage *of)
{
    enum {
        CORE_WORDS = 1 << 16,
        SEARCHED_WORDS = 1 << 18,
        GPU_WORDS = 1 << 23,
        WORDS_A_TERM = 1024,
        MOST_CORE_WORDS = 1 << 22
    };
    int64_t depth = of->kind == PRODUCT_STAGE ? least(of->space.sizes[0], of->space.sizes[1]) : 0;
    for (int k = 0; k < of->source_count; k++) {
        const stage *nested = of->sources[k].nested;
        if (nested && nested->kind == PRODUCT_STAGE)
            depth = greatest(depth, nested->space.sizes[PRODUCT_DEPTH_AXIS]);
    }
    const int64_t least_words = of->search.applies ? SEARCHED_WORDS : CORE_WORDS;
    return device_is_host()
               ? (double)greatest(least_words, least(depth * WORDS_A_TERM, MOST_CORE_WORDS))
               : GPU_WORDS;
}

void choose_block(const stage *of, int64_t sizes[MOST_AXES], double most_words)
{
    shrink_to_fit(sizes, nested_words, of,
                  fmin(usual_block_words(of), most_words ? most_words : INFINITY));
}

static void order_of_blocks(const stage *of, int order[MOST_AXES])
{
    for (unsigned is_reduced = 0; is_reduced < 2; is_reduced++)
        for (int axis = 0; axis < MOST_AXES; axis++)
            if ((of->reduced >> axis & 1) == is_reduced) *order++ = axis;
}

blocking blocking_by(const stage *of, box space, const int64_t sizes[MOST_AXES])
{
    blocking made = {space, .kept = 1, .reduced = 1};
    order_of_blocks(of, made.order);
    for (int axis = 0; axis < MOST_AXES; axis++) {
        made.sizes[axis] = greatest(sizes[axis], 1);
        made.counts[axis] = divide_up(space.sizes[axis], made.sizes[axis]);
        *(of->reduced >> axis & 1 ? &made.reduced : &made.kept) *= made.counts[axis];
    }
    return made;
}

box block_at(const blocking *of, int64_t index)
{
    box block = of->space;
    for (int k = MOST_AXES - 1; k >= 0; k--) {
        const int axis = of->order[k];
        const int64_t before = index % of->counts[axis] * of->sizes[axis];
        block.start[axis] += before;
        block.sizes[axis] = least(of->sizes[axis], block.sizes[axis] - before);
        index /= of->counts[axis];
    }
    return block;
}

/* A source is made again unless the block before had the same part of it. */
static double times_made(const stage *of, const stage_source *source,
                         const double counts[MOST_AXES])
{
    int order[MOST_AXES];
    order_of_blocks(of, order);
    double times = 1;
    for (int k = MOST_AXES - 1; k >= 0; k--)
        if (times > 1 || view_uses_axis(source->view, order[k])) times *= counts[order[k]];
    return times;
}

stage_cost cost_of_stage(const stage *of, const int64_t sizes[MOST_AXES], double most_words)
{
    box block = {0};
    memcpy(block.sizes, sizes, sizeof block.sizes);
    choose_block(of, block.sizes, most_words);
    double counts[MOST_AXES], blocks = 1;
    for (int axis = 0; axis < MOST_AXES; axis++)
        blocks *= counts[axis] = (double)sizes[axis] / (double)greatest(block.sizes[axis], 1);
    const bool multiplies = of->kind == PRODUCT_STAGE;
    stage_cost all = {
        volume_of(sizes) * (multiplies ? 1 : INSTRUCTION_COST * (of->program.cost + 1)) +
        blocks * (BLOCK_COST + CACHED_WORD_COST * volume_of(kept_box(of, block).sizes))};
    FOR_ALL(one, of->sources, of->source_count) {
        const double words = source_words(one, block.sizes);
        if (multiplies) all.time += blocks * words * CACHED_WORD_COST;
        if (is_leaf(one)) all.time += source_words(one, sizes) * WORD_COST;
        if (!one->nested) continue;
        const stage_cost inner = cost_of_stage(
            one->nested, space_box(one->nested, source_box(one, block.sizes)).sizes, most_words);
        all.time += times_made(of, one, counts) * inner.time;
        all.words += words + inner.words;
    }
    return all;
}
