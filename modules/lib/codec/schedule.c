#include "codec/schedule.h"

#include "core/sum.h"

#include <math.h>

enum { MOST_HALVINGS = 22 };

/* log₂ within 0.09, and the same on every target. */
static inline double rough_logarithm(double x)
{
    return (double)(int64_t)bits_of_double(x) * 0x1p-52 - 1023;
}

enum { BEND, SLOPE, COUNT, ROUGHNESS_TERMS };

/* For each axis and spacing, the bits that a node's second and first differences would take. */
static buffer measure_roughness(lattice field, grid nodes, scale by, int64_t samples)
{
    buffer made = buffer_of((int64_t)CODEC_AXES * MOST_HALVINGS, ROUGHNESS_TERMS * sizeof(double));
    double *sums = on_device(&made, WRITE);
    FOR_TILES(tile, (int64_t)CODEC_AXES * MOST_HALVINGS) {
        if (nodes.sizes[tile % CODEC_AXES] <= 1L << tile / CODEC_AXES) continue;
        const int64_t axis = tile % CODEC_AXES, spacing = 1L << tile / CODEC_AXES,
                      n = nodes.sizes[axis];
        const int64_t behind = n > 2 * spacing ? spacing : 0;
        double terms[ROUGHNESS_TERMS][TILE_LANES];
        FOR_COLLIDING_LANES(lane, TILE_LANES) {
            terms[BEND][lane] = terms[SLOPE][lane] = terms[COUNT][lane] = 0;
            for (int64_t sample = lane; sample < (spacing < 8 ? samples : samples / 2);
                 sample += TILE_LANES) {
                int64_t index = 0;
                const int64_t line = random_node(&field, nodes, sample, axis, &index);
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

static void add_pass(schedule *to, int axis, int64_t spacings[CODEC_AXES])
{
    for (int a = 0; a < CODEC_AXES; a++) to->spacings[to->count][a] = spacings[a];
    to->axes[to->count++] = axis;
    spacings[axis] *= 2;
}

/* The smoothest axis is thinned first. A halo follows the slope as far as that is steady. */
schedule choose_schedule(lattice field, grid nodes, scale by, bool is_hasty)
{
    enum { MOST_SAMPLES = 2 * TILE_LANES, HASTY_NODES_A_SAMPLE = 512, FEWEST_SAMPLES = 64 };
    const int64_t hasty_samples =
        greatest(grid_count(nodes) / HASTY_NODES_A_SAMPLE, FEWEST_SAMPLES);
    SCOPED(buffer) measured = measure_roughness(
        field, nodes, by, is_hasty ? least(hasty_samples, MOST_SAMPLES) : MOST_SAMPLES);
    const double(*sums)[CODEC_AXES][ROUGHNESS_TERMS] = on_host(&measured, READ);
    schedule made = {0};
    for (int64_t spacings[] = {1, 1, 1, 1}; !failed();) {
        int smoothest = -1;
        double least_bend = INFINITY;
        for (int axis = 0; axis < CODEC_AXES; axis++) {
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
        for (int axis = 0; axis < CODEC_AXES; axis++)
            if (2 * of->spacings[p][axis] < nodes.sizes[axis]) put_bits(to, of->slopes[p][axis], 2);
    }
}

schedule get_schedule(bit_reader *from, grid nodes)
{
    int count = 0;
    for (int axis = 0; axis < CODEC_AXES; axis++) count += bit_length(nodes.sizes[axis] - 1);
    schedule made = {0};
    for (int64_t spacings[] = {1, 1, 1, 1}; made.count < count;) {
        const int axis = (int)get_bits(from, 2);
        for (int a = 0; a < CODEC_AXES; a++)
            if (2 * spacings[a] < nodes.sizes[a])
                made.slopes[made.count][a] = (int64_t)get_bits(from, 2);
        if (!expect_intact(spacings[axis] < nodes.sizes[axis], "a pass has no nodes")) break;
        add_pass(&made, axis, spacings);
    }
    return made;
}
