#include "codec/training.h"

#include "codec/fitting.h"
#include "core/random.h"

#include <math.h>

enum { SEGMENT = 16, FEWEST_SAMPLES = 1024, MOST_SAMPLES = 3072, NODES_A_SAMPLE = 16 };
enum { FEWEST_IN_HASTE = 256, MOST_IN_HASTE = 2048 };

typedef struct {
    grid nodes, strides;
    int64_t phase, origin;
    int64_t segments, all_segments;
} sampling;

/* A stretch of a row: where it starts, and how much of it lies in the row. */
static inline range stretch_of(const sampling *of, int64_t segment)
{
    const int64_t *sizes = of->nodes.sizes, *strides = of->strides.sizes;
    const uint32_t in_row = divide_up(sizes[LAST], SEGMENT);
    const uint32_t chosen =
        segment * of->all_segments / of->segments +
        (uint32_t)random_bits(of->phase, segment) % (uint32_t)(of->all_segments / of->segments);
    const uint32_t line = chosen / in_row, plane = line / (uint32_t)sizes[2];
    const int64_t along = (int64_t)(chosen % in_row) * SEGMENT;
    return (range){of->origin + plane / sizes[1] * strides[0] + plane % sizes[1] * strides[1] +
                       (line - plane * sizes[2]) * strides[2] + along,
                   sizes[LAST] - along};
}

/* Fills one group's rows of the samples, which lie `count` apart, for a stretch of so many nodes.
 */
static inline void sample_group(const neighbourhood *around, int g, const double *restrict values,
                                const float *restrict sizes, int64_t nodes, int64_t count,
                                double *restrict samples)
{
    const double *one = values + around->pairs[0].one, *other = values + around->pairs[0].other;
    const offset_pair *first = around->pairs + around->starts[g],
                      *end = around->pairs + around->starts[g + 1];
    const double share = 0.5 / (double)(end - first);
    if (g == 0) {
        for (int i = 0; i < SEGMENT; i++) {
            const double target = values[i] - (one[i] + other[i]) / 2;
            samples[TARGET_ROW * count + i] = i < nodes ? target : NAN;
            samples[SLOPE_ROW * count + i] = fabs(one[i] - other[i]);
        }
    } else {
        double sums[SEGMENT] = {0};
        for (const offset_pair *pair = first; pair < end; pair++)
            for (int i = 0; i < SEGMENT; i++)
                sums[i] += values[pair->one + i] + values[pair->other + i];
        for (int i = 0; i < SEGMENT; i++)
            samples[value_row(g) * count + i] = sums[i] * share - (one[i] + other[i]) / 2;
    }
    if (g >= around->near_groups) return;
    double sums[SEGMENT] = {0};
    for (const offset_pair *pair = first; pair < end; pair++)
        for (int i = 0; i < SEGMENT; i++) sums[i] += sizes[pair->one + i] + sizes[pair->other + i];
    for (int i = 0; i < SEGMENT; i++) samples[size_row(around, g) * count + i] = sums[i] * share;
}

static inline void prefetch_stretch(const neighbourhood *around, const double *values,
                                    range stretch)
{
    const int64_t unaligned_bytes = (SEGMENT + 1) * sizeof *values;
    for (int k = 0; k < around->starts[around->groups]; k++) {
        prefetch_bytes(values + stretch.first + around->pairs[k].one, 0, unaligned_bytes);
        prefetch_bytes(values + stretch.first + around->pairs[k].other, 0, unaligned_bytes);
    }
}

/* Samples are short stretches of rows: all of them in a small phase, and else one at random from
 * each part of it. They are dealt out so that the first quarter also covers the whole. */
static void gather_samples(sampling of, pass_data data, const neighbourhood *around,
                           double *samples)
{
    FOR_NARROW_TILES(segment, of.segments, MOST_GROUPS) {
        const range stretch = stretch_of(&of, segment);
        const int64_t turn =
            of.segments % 4 ? segment : segment % 4 * (of.segments / 4) + segment / 4;
        if (segment + 1 < of.segments)
            prefetch_stretch(around, data.values, stretch_of(&of, segment + 1));
        FOR_COLLIDING_LANES(g, around->groups)
            sample_group(around, (int)g, data.values + stretch.first, data.sizes + stretch.first,
                         stretch.count, of.segments * SEGMENT, samples + turn * SEGMENT);
    }
}

predictor train_predictor(training *work, const pass *of, int64_t phase, pass_data data,
                          const neighbourhood *around, bool is_hasty)
{
    const grid nodes = phase_grid(of, phase);
    const int64_t all_segments =
        grid_count(nodes) / nodes.sizes[LAST] * divide_up(nodes.sizes[LAST], SEGMENT);
    const int64_t wanted = least(
        greatest(grid_count(nodes) / NODES_A_SAMPLE, is_hasty ? FEWEST_IN_HASTE : FEWEST_SAMPLES),
        is_hasty ? MOST_IN_HASTE : MOST_SAMPLES);
    const int64_t segments = least(all_segments, wanted / SEGMENT / 4 * 4),
                  count = segments * SEGMENT;
    if (!work->neighbours.count) work->neighbours = buffer_of(1, sizeof *around);
    neighbourhood *copy = on_host(&work->neighbours, WRITE);
    if (copy) *copy = *around;
    const int64_t rows = size_row(around, around->near_groups);
    double *samples = buffer_room(&work->samples, rows * count, sizeof *samples);
    const sampling plan = {nodes,    {{of->strides[0], of->strides[1], of->strides[2], 1}},
                           phase,    phase_origin(of, phase),
                           segments, all_segments};
    gather_samples(plan, data, on_device(&work->neighbours, READ), samples);
    samples = buffer_front_to_host(&work->samples, rows * count);
    if (failed()) return (predictor){0};
    return fit_predictor(samples, count, (double)all_segments / (double)segments, around, is_hasty);
}

void training_free(training *of)
{
    buffer_free(&of->neighbours);
    buffer_free(&of->samples);
}
