#include "mgard/pass.h"

enum { SMALL_GRID = 4096, SHORT_AXIS = 16, FARTHEST = 5, NEAR_SQUARE = 5 };

pass pass_of(grid block, const int64_t spacings[MOST_AXES], int axis)
{
    pass made = {axis, .phases = 1, .phase_size = 1};
    for (int a = 0; a < MOST_AXES; a++) {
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
    for (int a = 0; a < MOST_AXES; a++) made.sizes[a] = phase_length(of, phase, a);
    return made;
}

int64_t phase_origin(const pass *of, int64_t phase)
{
    int64_t origin = phase * of->phase_size;
    for (int a = 0; a < MOST_AXES; a++) origin += of->halos[a] * of->strides[a];
    return origin;
}

lattice pass_lattice(const pass *of, void *data, element_type type)
{
    lattice made = {(char *)data + phase_origin(of, 0) * element_size(type), type};
    for (int a = 0; a < MOST_AXES; a++)
        made.axes[a] = (axis_map){0, 1, of->fine.sizes[a] - 1, of->strides[a],
                                  of->phase_bits[a] * of->phase_size};
    return made;
}

typedef struct {
    int steps[MOST_AXES], square;
} offset;

/* Along one axis: 1, 2, 3 or 5. Along two: up to 3 each. Along three: 1 each. By length, and then
 * as the digits of a number. Ends with a length of 0. */
static const offset *candidates(void)
{
    enum { BASE = FARTHEST + 1, MOST_CANDIDATES = 80 };
    static _Thread_local offset all[MOST_CANDIDATES];
    int count = 0;
    for (int digits = all[0].square ? 0 : BASE * BASE * BASE * BASE - 1; digits > 0; digits--) {
        offset one = {0};
        int axes = 0, longest = 0;
        for (int a = LAST, rest = digits; a >= 0; a--, rest /= BASE) {
            one.steps[a] = rest % BASE;
            one.square += one.steps[a] * one.steps[a];
            axes += one.steps[a] > 0;
            longest = (int)greatest(longest, one.steps[a]);
        }
        if (longest == 4 || longest > (int[]){0, FARTHEST, 3, 1, 0}[axes]) continue;
        int place = count++;
        for (; place && all[place - 1].square >= one.square; place--) all[place] = all[place - 1];
        all[place] = one;
    }
    return all;
}

static bool is_known(const pass *of, int64_t phase, const offset *step)
{
    int64_t reached = phase;
    for (int a = 0; a < MOST_AXES; a++) {
        if (step->steps[a] > of->reaches[a]) return false;
        if (step->steps[a] % 2) reached ^= of->phase_bits[a];
    }
    return reached < phase;
}

/* Bit a of `signs` mirrors axis a. */
static int32_t distance(const pass *of, int64_t phase, const offset *step, int signs)
{
    int64_t total = 0;
    for (int a = 0; a < MOST_AXES; a++) {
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
    for (int a = 0; a < MOST_AXES; a++) moving |= (step->steps[a] > 0) << a;
    int32_t end = to->starts[to->groups];
    for (int signs = 0; signs < 1 << MOST_AXES; signs++)
        if (!(signs & ~moving) && signs < (moving ^ signs))
            to->pairs[end++] = (offset_pair){distance(of, phase, step, signs),
                                             distance(of, phase, step, moving ^ signs)};
    to->starts[++to->groups] = end;
    if (step->square <= NEAR_SQUARE && to->groups <= MOST_NEAR_GROUPS) to->near_groups = to->groups;
}

neighbourhood neighbourhood_of(const pass *of, int64_t phase)
{
    neighbourhood made = {0};
    offset along = {.square = 1};
    along.steps[of->axis] = 1;
    add_group(&made, of, phase, &along);
    for (const offset *step = candidates(); step->square && made.groups < MOST_GROUPS; step++)
        if (!(step->square == 1 && step->steps[of->axis]) && is_known(of, phase, step))
            add_group(&made, of, phase, step);
    return made;
}
