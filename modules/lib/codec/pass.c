#include "codec/pass.h"

enum { SMALL_GRID = 4096, SHORT_AXIS = 16, FARTHEST = 5, NEAR_SQUARE = 5 };

pass pass_of(grid block, const int64_t spacings[CODEC_AXES], int axis)
{
    pass made = {axis, .phases = 1, .phase_size = 1};
    for (int a = 0; a < CODEC_AXES; a++) {
        made.spacings[a] = spacings[a];
        made.fine.sizes[a] = divide_up(block.sizes[a], spacings[a]);
    }
    for (int a = LAST; a >= 0; a--) {
        const int64_t n = made.fine.sizes[a];
        const bool is_split = a == axis || (n >= 4 && grid_count(made.fine) > SMALL_GRID);
        if (is_split && a != axis) made.phase_bits[a] = made.phases, made.phases *= 2;
        if (a == axis)
            made.reaches[a] = n >= SHORT_AXIS ? FARTHEST : n >= 4 ? 3 : 1;
        else
            made.reaches[a] = !is_split ? n > 1 : n >= SHORT_AXIS ? 3 : 2;
        made.halos[a] = (made.reaches[a] + 1) / 2;
        made.padded.sizes[a] = (is_split ? (n + 1) / 2 : n) + 2 * made.halos[a];
        made.strides[a] = made.phase_size;
        made.phase_size *= made.padded.sizes[a];
    }
    made.phase_bits[axis] = made.phases;
    made.phases *= 2;
    return made;
}

grid phase_grid(const pass *of, int64_t phase)
{
    grid made;
    for (int a = 0; a < CODEC_AXES; a++) made.sizes[a] = phase_length(of, phase, a);
    return made;
}

int64_t phase_origin(const pass *of, int64_t phase)
{
    int64_t origin = phase * of->phase_size;
    for (int a = 0; a < CODEC_AXES; a++) origin += of->halos[a] * of->strides[a];
    return origin;
}

lattice pass_lattice(const pass *of, void *data, element_type type)
{
    lattice made = {(char *)data + phase_origin(of, 0) * element_size(type), type};
    for (int a = 0; a < CODEC_AXES; a++)
        made.axes[a] = (axis_map){0, 1, of->fine.sizes[a] - 1, of->strides[a],
                                  of->phase_bits[a] * of->phase_size};
    return made;
}

typedef struct {
    int steps[CODEC_AXES];
} offset;

/* The steps to the neighbours that a predictor may use, by squared length. Their order is part of
 * the format. */
/* clang-format off */
static const offset candidates[] = {
    /*  1 */ {{0, 0, 0, 1}}, {{0, 0, 1, 0}}, {{0, 1, 0, 0}}, {{1, 0, 0, 0}},
    /*  2 */ {{0, 0, 1, 1}}, {{0, 1, 0, 1}}, {{0, 1, 1, 0}}, {{1, 0, 0, 1}},
             {{1, 0, 1, 0}}, {{1, 1, 0, 0}},
    /*  3 */ {{0, 1, 1, 1}}, {{1, 0, 1, 1}}, {{1, 1, 0, 1}}, {{1, 1, 1, 0}},
    /*  4 */ {{0, 0, 0, 2}}, {{0, 0, 2, 0}}, {{0, 2, 0, 0}}, {{2, 0, 0, 0}},
    /*  5 */ {{0, 0, 1, 2}}, {{0, 0, 2, 1}}, {{0, 1, 0, 2}}, {{0, 1, 2, 0}},
             {{0, 2, 0, 1}}, {{0, 2, 1, 0}}, {{1, 0, 0, 2}}, {{1, 0, 2, 0}},
             {{1, 2, 0, 0}}, {{2, 0, 0, 1}}, {{2, 0, 1, 0}}, {{2, 1, 0, 0}},
    /*  8 */ {{0, 0, 2, 2}}, {{0, 2, 0, 2}}, {{0, 2, 2, 0}}, {{2, 0, 0, 2}},
             {{2, 0, 2, 0}}, {{2, 2, 0, 0}},
    /*  9 */ {{0, 0, 0, 3}}, {{0, 0, 3, 0}}, {{0, 3, 0, 0}}, {{3, 0, 0, 0}},
    /* 10 */ {{0, 0, 1, 3}}, {{0, 0, 3, 1}}, {{0, 1, 0, 3}}, {{0, 1, 3, 0}},
             {{0, 3, 0, 1}}, {{0, 3, 1, 0}}, {{1, 0, 0, 3}}, {{1, 0, 3, 0}},
             {{1, 3, 0, 0}}, {{3, 0, 0, 1}}, {{3, 0, 1, 0}}, {{3, 1, 0, 0}},
    /* 13 */ {{0, 0, 2, 3}}, {{0, 0, 3, 2}}, {{0, 2, 0, 3}}, {{0, 2, 3, 0}},
             {{0, 3, 0, 2}}, {{0, 3, 2, 0}}, {{2, 0, 0, 3}}, {{2, 0, 3, 0}},
             {{2, 3, 0, 0}}, {{3, 0, 0, 2}}, {{3, 0, 2, 0}}, {{3, 2, 0, 0}},
    /* 18 */ {{0, 0, 3, 3}}, {{0, 3, 0, 3}}, {{0, 3, 3, 0}}, {{3, 0, 0, 3}},
             {{3, 0, 3, 0}}, {{3, 3, 0, 0}},
    /* 25 */ {{0, 0, 0, 5}}, {{0, 0, 5, 0}}, {{0, 5, 0, 0}}, {{5, 0, 0, 0}},
};
/* clang-format on */

static int squared_length(const offset *step)
{
    int sum = 0;
    for (int a = 0; a < CODEC_AXES; a++) sum += step->steps[a] * step->steps[a];
    return sum;
}

static bool is_known(const pass *of, int64_t phase, const offset *step)
{
    int64_t reached = phase;
    for (int a = 0; a < CODEC_AXES; a++) {
        if (step->steps[a] > of->reaches[a]) return false;
        if (step->steps[a] % 2) reached ^= of->phase_bits[a];
    }
    return reached < phase;
}

/* Bit a of `signs` mirrors axis a. */
static int32_t distance(const pass *of, int64_t phase, const offset *step, int signs)
{
    int64_t total = 0;
    for (int a = 0; a < CODEC_AXES; a++) {
        const int64_t bit = of->phase_bits[a], parity = (phase & bit) != 0;
        const int64_t moved = parity + (signs >> a & 1 ? -step->steps[a] : step->steps[a]);
        total += bit ? (moved >> 1) * of->strides[a] + ((moved & 1) - parity) * bit * of->phase_size
                     : moved * of->strides[a];
    }
    return (int32_t)total;
}

static void add_group(neighbourhood *to, const pass *of, int64_t phase, const offset *step)
{
    int moving = 0;
    for (int a = 0; a < CODEC_AXES; a++) moving |= (step->steps[a] > 0) << a;
    int32_t end = to->starts[to->groups];
    for (int signs = 0; signs < 1 << CODEC_AXES; signs++)
        if (!(signs & ~moving) && signs < (moving ^ signs))
            to->pairs[end++] = (offset_pair){distance(of, phase, step, signs),
                                             distance(of, phase, step, moving ^ signs)};
    to->starts[++to->groups] = end;
    if (squared_length(step) <= NEAR_SQUARE && to->groups <= MOST_NEAR_GROUPS)
        to->near_groups = to->groups;
}

neighbourhood neighbourhood_of(const pass *of, int64_t phase)
{
    neighbourhood made = {0};
    offset along = {0};
    along.steps[of->axis] = 1;
    add_group(&made, of, phase, &along);
    for (const offset *step = candidates;
         step < candidates + COUNT_OF(candidates) && made.groups < MOST_GROUPS; step++)
        if (!(squared_length(step) == 1 && step->steps[of->axis]) && is_known(of, phase, step))
            add_group(&made, of, phase, step);
    return made;
}
