#include "fusion/cuboids.h"

#include "formula/costs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

box leaf_box(const leaf *of, box space)
{
    box needed = {0};
    for (int axis = 0; axis < MOST_AXES; axis++)
        if (!space.sizes[axis]) return needed;
    for (int axis = 0; axis < MOST_AXES; axis++) {
        const int64_t along = of->axis[axis], step = of->step[axis];
        const int64_t first = along == NO_AXIS ? 0 : step * space.start[along];
        const int64_t reach = along == NO_AXIS ? 0 : step * (space.sizes[along] - 1);
        needed.start[axis] = least(first, first + reach) + of->low[axis];
        needed.sizes[axis] = labs(reach) + of->high[axis] - of->low[axis] + 1;
    }
    return needed;
}

static double leaf_words(const leaf *of, const int64_t sizes[MOST_AXES])
{
    box space = {0};
    memcpy(space.sizes, sizes, sizeof space.sizes);
    return (double)box_count(leaf_box(of, space));
}

static leaf leaf_through(const leaf *viewer, const stage_source *source)
{
    leaf made = {source->node};
    for (int axis = 0; axis < MOST_AXES; axis++) {
        const int64_t along = source->view.axis[axis], step = source->view.step[axis];
        made.axis[axis] = NO_AXIS;
        made.low[axis] = made.high[axis] = source->view.start[axis];
        if (along == NO_AXIS) continue;
        made.axis[axis] = viewer->axis[along];
        made.step[axis] = step * viewer->step[along];
        made.low[axis] += step * (step > 0 ? viewer->low : viewer->high)[along];
        made.high[axis] += step * (step > 0 ? viewer->high : viewer->low)[along];
    }
    return made;
}

/* Shifted views of one array, as in a difference, are fetched together. */
static int add_leaf(fused_operator *to, leaf added)
{
    box typical = whole_box(to->root->space);
    for (int axis = 0; axis < MOST_AXES; axis++)
        typical.sizes[axis] = divide_up(typical.sizes[axis], to->settings.ranks);
    leaf *known = to->leaves.items;
    for (int i = 0; i < to->leaves.count; i++) {
        if (memcmp(&known[i], &added, offsetof(leaf, low)) != 0) continue;
        leaf both = added;
        for (int axis = 0; axis < MOST_AXES; axis++) {
            both.low[axis] = least(both.low[axis], known[i].low[axis]);
            both.high[axis] = greatest(both.high[axis], known[i].high[axis]);
        }
        if (leaf_words(&both, typical.sizes) >
            leaf_words(&added, typical.sizes) + leaf_words(&known[i], typical.sizes))
            continue;
        known[i] = both;
        return i;
    }
    leaf *room = list_extend(&to->leaves, 1, sizeof *room);
    if (room) *room = added;
    return (int)to->leaves.count - 1;
}

/* `space` is how the root's space reaches the stage's own. */
static void find_leaves(fused_operator *to, stage *of, const leaf *space)
{
    to->stage_count++;
    FOR_ALL(one, of->sources, of->source_count) {
        leaf reached = leaf_through(space, one);
        if (is_leaf(one)) one->leaf = add_leaf(to, reached);
        if (!one->nested) continue;
        for (int axis = 0; axis < MOST_AXES; axis++)
            if (one->nested->reduced >> axis & 1)
                reached.high[axis] = whole_box(one->nested->space).sizes[axis] - 1;
        find_leaves(to, one->nested, &reached);
    }
}

box cuboid_of_rank(const fused_operator *of, int64_t rank)
{
    box part = whole_box(of->root->space);
    for (int axis = MOST_AXES - 1; axis >= 0; rank /= of->grid[axis--]) {
        // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): every side of a grid is at least 1
        const range own = share_of(part.sizes[axis], rank % of->grid[axis], of->grid[axis]);
        part.start[axis] = own.first;
        part.sizes[axis] = own.count;
    }
    return rank ? (box){0} : part;
}

int64_t count_sharers(const fused_operator *of)
{
    int64_t count = 1;
    for (int axis = 0; axis < MOST_AXES; axis++)
        count *= of->root->reduced >> axis & 1 ? of->grid[axis] : 1;
    return count;
}

int64_t position_among_sharers(const fused_operator *of, int64_t rank)
{
    int64_t position = 0, weight = 1;
    for (int axis = MOST_AXES - 1; axis >= 0; rank /= of->grid[axis--]) {
        if (!(of->root->reduced >> axis & 1)) continue;
        position += rank % of->grid[axis] * weight;
        weight *= of->grid[axis];
    }
    return position;
}

/* A quarter of the limit is for blocks, half for what a round fetches, and a quarter for sums. */
static double limit_in_words(const fused_operator *of, double part)
{
    return (double)of->settings.memory_limit / sizeof(word) * part;
}

double most_block_words(const fused_operator *of)
{
    return limit_in_words(of, 0.25) / of->stage_count;
}

static double fetched_words(const void *whose, const int64_t sizes[MOST_AXES])
{
    const fused_operator *of = whose;
    box space = {0};
    memcpy(space.sizes, sizes, sizeof space.sizes);
    double words = streams(&of->settings) ? (double)box_count(kept_box(of->root, space)) : 0;
    for (int64_t i = 0; i < of->leaves.count && (of->settings.ranks > 1 || streams(&of->settings));
         i++)
        words += leaf_words((leaf *)of->leaves.items + i, sizes);
    return words;
}

static double time_of(const void *whose, const int64_t sizes[MOST_AXES])
{
    const fused_operator *of = whose;
    return cost_of_stage(of->root, sizes, most_block_words(of)).time;
}

/* Between rounds a job can stop, so none takes more than some seconds. */
void choose_round(const fused_operator *of, int64_t sizes[MOST_AXES])
{
    enum { LEAST_WORDS = 1 << 23, SHARES = 2, GPU_SPEEDUP = 200 };
    const double speedup = device_is_host() ? 1 : GPU_SPEEDUP,
                 longest = fmin(5e10 * speedup, of->settings.polls_often
                                                    ? fmax(time_of(of, sizes) / 3, 1e9 * speedup)
                                                    : INFINITY);
    const double shares =
        SHARES * fetched_words(of, whole_box(of->root->space).sizes) / of->settings.ranks;
    shrink_to_fit(sizes, fetched_words, of,
                  of->settings.memory_limit ? limit_in_words(of, 0.5) : fmax(shares, LEAST_WORDS));
    shrink_to_fit(sizes, time_of, of, longest);
}

static double words_from_others(const leaf *of, box space, int64_t rank, int64_t ranks)
{
    const box needed = leaf_box(of, space);
    box own[MOST_RANGE_BOXES];
    const int count =
        boxes_of_range(of->node->shape, share_of(shape_count(of->node->shape), rank, ranks), own);
    int64_t words = box_count(needed);
    for (int i = 0; i < count; i++) words -= box_count(box_intersection(needed, own[i]));
    return (double)words;
}

static double shared_words(const fused_operator *of)
{
    return count_sharers(of) > 1 ? (double)box_count(kept_box(of->root, cuboid_of_rank(of, 0))) : 0;
}

/* The first, the middle and the last rank stand for all. */
static void price_grid(fused_operator *of)
{
    const int64_t active = shape_count(shape_of(MOST_AXES, of->grid));
    of->words_moved = 0;
    for (int sample = 0; sample < 3 && of->settings.ranks > 1; sample++) {
        const int64_t rank = (active - 1) * sample / 2;
        double words = shared_words(of) * (1 - 1 / (double)count_sharers(of));
        for (int64_t i = 0; i < of->leaves.count; i++)
            words += words_from_others((leaf *)of->leaves.items + i, cuboid_of_rank(of, rank), rank,
                                       of->settings.ranks);
        of->words_moved = fmax(of->words_moved, words);
    }
    const box largest = cuboid_of_rank(of, 0);
    of->cost = OPERATOR_COST + time_of(of, largest.sizes) + NETWORK_WORD_COST * of->words_moved +
               2 * WORD_COST * (double)box_count(kept_box(of->root, largest));
    if (of->settings.memory_limit && 2 * shared_words(of) > limit_in_words(of, 0.25))
        of->cost *= 0x1p20;
}

/* Earlier axes get their ranks first, so that a tie falls to the cut that is most like flat. */
static void search_grids(fused_operator *tried, int axis, int64_t ranks, fused_operator *best)
{
    if (axis == MOST_AXES || ranks == 1) {
        for (; axis < MOST_AXES; axis++) tried->grid[axis] = 1;
        price_grid(tried);
        if (tried->cost < 0.999 * best->cost) *best = *tried;
        return;
    }
    const int64_t size = whole_box(tried->root->space).sizes[axis];
    const bool is_last = axis + 1 >= tried->root->space.axes;
    for (int64_t rest = 1; rest <= ranks; rest++) {
        if (rest * rest > ranks) rest = divide_up(ranks, ranks / rest);
        if (ranks % rest || (size == 1 && rest < ranks && !is_last)) continue;
        tried->grid[axis] = greatest(least(ranks / rest, size), 1);
        search_grids(tried, axis + 1, is_last ? 1 : rest, best);
        if (is_last) break;
    }
}

bool fused_operator_of(fused_operator *made, node *root, bool *is_stored, fusion_settings settings)
{
    *made = (fused_operator){stage_of(root, is_stored), .settings = settings, .cost = INFINITY};
    if (failed()) return false;
    find_leaves(made, made->root, &(leaf){.axis = {0, 1, 2, 3}, .step = {1, 1, 1, 1}});
    if (failed()) return false;
    fused_operator tried = *made;
    search_grids(&tried, 0, settings.ranks, made);

    box round = cuboid_of_rank(made, 0);
    choose_round(made, round.sizes);
    const double words = fetched_words(made, round.sizes) + 2 * shared_words(made) +
                         cost_of_stage(made->root, round.sizes, most_block_words(made)).words;
    made->working_bytes = words * sizeof(word);
    if (settings.memory_limit && made->working_bytes > (double)settings.memory_limit)
        made->cost *= 0x1p20;
    return true;
}

void fused_operator_free(fused_operator *of)
{
    stage_destroy(of->root);
    list_free(&of->leaves);
    *of = (fused_operator){0};
}
