#include "mgard/schedule.h"

#include "core/noise.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_HALVINGS = 22 };

/* The offset of a random node, but for its index along one axis, which is returned apart. */
static inline int64_t random_node(const lattice *field, grid nodes, int64_t sample, int64_t apart,
                                  int64_t *index)
{
    int64_t offset = 0;
#pragma unroll
    for (int axis = 0; axis < MOST_AXES; axis++) {
        const int64_t node = (int64_t)((random_bits(axis, sample) >> 32) * nodes.sizes[axis] >> 32);
        if (axis == apart) *index = node;
        offset += axis == apart ? 0 : offset_along(field->axes[axis], node);
    }
    return offset;
}

/* log₂ within 0.09, and the same on every target. */
static inline double rough_logarithm(double x)
{
    const union {
        double real;
        int64_t bits;
    } both = {x};
    return (double)both.bits * 0x1p-52 - 1023;
}

enum { BEND, SLOPE, COUNT, ROUGHNESS_TERMS };

/* For each axis and spacing, the bits that a node's second and first differences would take. */
static buffer measure_roughness(lattice field, grid nodes, scale by)
{
    enum { ROUNDS = 2 };
    buffer made = buffer_of((int64_t)MOST_AXES * MOST_HALVINGS, ROUGHNESS_TERMS * sizeof(double));
    double *sums = on_device(&made, WRITE);
    FOR_TILES(tile, (int64_t)MOST_AXES * MOST_HALVINGS) {
        const int64_t axis = tile % MOST_AXES, spacing = 1L << tile / MOST_AXES,
                      n = nodes.sizes[axis];
        if (spacing >= n) continue;
        const int64_t behind = n > 2 * spacing ? spacing : 0;
        double terms[ROUGHNESS_TERMS][TILE_LANES];
        FOR_COLLIDING_LANES(lane, TILE_LANES) {
            terms[BEND][lane] = terms[SLOPE][lane] = terms[COUNT][lane] = 0;
            for (int64_t round = 0; round < (spacing < 8 ? ROUNDS : 1); round++) {
                int64_t index = 0;
                const int64_t line =
                    random_node(&field, nodes, round * TILE_LANES + lane, axis, &index);
                index = behind + index * (n - spacing - behind) / n;
                const double before = element_at(
                    field.data, field.type, line + offset_along(field.axes[axis], index - behind));
                const double here = element_at(field.data, field.type,
                                               line + offset_along(field.axes[axis], index));
                const double after = element_at(
                    field.data, field.type, line + offset_along(field.axes[axis], index + spacing));
                if (!is_ordinary(by, before) || !is_ordinary(by, here) || !is_ordinary(by, after))
                    continue;
                const double slope = (after / 2 - here / 2) / by.step * 2;
                const double bend =
                    behind ? (slope / 2 - (here / 2 - before / 2) / by.step) : slope;
                terms[BEND][lane] += rough_logarithm(0.3 + fabs(bend));
                terms[SLOPE][lane] += rough_logarithm(0.3 + fabs(slope));
                terms[COUNT][lane]++;
            }
        }
        tile_sums(terms, ROUGHNESS_TERMS, sums + tile * ROUGHNESS_TERMS);
    }
    return made;
}

static void add_pass(schedule *to, int axis, int64_t spacings[MOST_AXES])
{
    for (int a = 0; a < MOST_AXES; a++) to->spacings[to->count][a] = spacings[a];
    to->axes[to->count++] = axis;
    spacings[axis] *= 2;
}

/* The smoothest axis is thinned first. A halo follows the slope as far as that is steady. */
schedule choose_schedule(lattice field, grid nodes, scale by)
{
    SCOPED(buffer) measured = measure_roughness(field, nodes, by);
    const double(*sums)[MOST_AXES][ROUGHNESS_TERMS] = on_host(&measured, READ);
    schedule made = {0};
    for (int64_t spacings[] = {1, 1, 1, 1}; !failed();) {
        int smoothest = -1;
        double least_bend = INFINITY;
        for (int axis = 0; axis < MOST_AXES; axis++) {
            if (spacings[axis] >= nodes.sizes[axis]) continue;
            const double *own = sums[bit_length(spacings[axis]) - 1][axis],
                         count = fmax(own[COUNT], 1);
            const double bend = own[COUNT] ? own[BEND] / count : 1e3,
                         steadiness = own[SLOPE] / count - bend;
            if (2 * spacings[axis] < nodes.sizes[axis])
                made.slopes[made.count][axis] = (steadiness > 0.6) + (steadiness > 1.2);
            if (smoothest < 0 || bend < least_bend) smoothest = axis, least_bend = bend;
        }
        if (smoothest < 0) break;
        add_pass(&made, smoothest, spacings);
    }
    return made;
}

void put_schedule(bit_writer *to, const schedule *of, grid nodes)
{
    for (int p = 0; p < of->count; p++) {
        put_bits(to, of->axes[p], 2);
        for (int axis = 0; axis < MOST_AXES; axis++)
            if (2 * of->spacings[p][axis] < nodes.sizes[axis]) put_bits(to, of->slopes[p][axis], 2);
    }
}

schedule get_schedule(bit_reader *from, grid nodes)
{
    int count = 0;
    for (int axis = 0; axis < MOST_AXES; axis++) count += bit_length(nodes.sizes[axis] - 1);
    schedule made = {0};
    for (int64_t spacings[] = {1, 1, 1, 1}; made.count < count;) {
        const int axis = (int)get_bits(from, 2);
        for (int a = 0; a < MOST_AXES; a++)
            if (2 * spacings[a] < nodes.sizes[a])
                made.slopes[made.count][a] = (int64_t)get_bits(from, 2);
        if (!expect_intact(spacings[axis] < nodes.sizes[axis], "a pass has no nodes")) break;
        add_pass(&made, axis, spacings);
    }
    return made;
}

static int compare_reals(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

bool find_quantum(lattice field, grid nodes, scale *by)
{
    enum { SAMPLES = 1024 };
    SCOPED(buffer) sample = buffer_of(SAMPLES, sizeof(double));
    double *x = on_device(&sample, WRITE);
    FOR_EACH(i, SAMPLES)
        x[i] = element_at(field.data, field.type, random_node(&field, nodes, i, -1, NULL));
    x = on_host(&sample, UPDATE);
    if (failed()) return false;
    int count = 0;
    for (int i = 0; i < SAMPLES; i++)
        if (is_ordinary(*by, x[i])) x[count++] = x[i];
    qsort(x, count, sizeof *x, compare_reals);
    double quantum = INFINITY;
    for (int i = 1; i < count; i++)
        if (x[i] > x[i - 1]) quantum = fmin(quantum, x[i] - x[i - 1]);
    if (isinf(quantum) || quantum <= by->step) return false;

    /* The least gap carries rounding errors, so each small gap sharpens it for the larger ones. */
    for (int64_t longest = 1; longest < 1L << 32; longest *= 4) {
        double span = 0, quanta = 0;
        for (int i = 1; i < count; i++) {
            const double gap = x[i] - x[i - 1], multiple = rint(gap / quantum);
            if (multiple <= (double)longest) span += gap, quanta += multiple;
        }
        if (quanta) quantum = span / quanta;
    }
    for (int i = 1; i < count; i++)
        if (!(fabs(remainder(x[i] - x[0], quantum)) <= by->step / 4)) return false;
    by->centre = x[count / 2];
    by->step = quantum;
    return true;
}
