#include "mgard/training.h"

#include "core/noise.h"
#include "mgard/fitting.h"

#include <math.h>

enum {
    SEGMENT = 16,
    TILE_SEGMENTS = TILE_LANES / SEGMENT,
    FEWEST_SAMPLES = 1024,
    MOST_SAMPLES = 3072,
    NODES_A_SAMPLE = 16
};

/* Samples are short stretches of rows: all of them in a small phase, and else one at random from
 * each part of it. They are dealt out so that the first quarter also covers the whole. */
static void gather_samples(const pass *of, int64_t phase, pass_data data,
                           const neighbourhood *around, int64_t segments, int64_t all_segments,
                           double *samples)
{
    const grid nodes = phase_grid(of, phase),
               strides = {{of->strides[0], of->strides[1], of->strides[2], 1}};
    const int64_t origin = phase_origin(of, phase), count = segments * SEGMENT;
    const int64_t in_row = divide_up(nodes.sizes[LAST], SEGMENT);
    FOR_TILES(tile, divide_up(segments, TILE_SEGMENTS)) {
        FOR_COLLIDING_LANES(lane, least(TILE_SEGMENTS, segments - tile * TILE_SEGMENTS)) {
            const int64_t segment = tile * TILE_SEGMENTS + lane;
            const range stratum = {segment * all_segments / segments, all_segments / segments};
            const uint32_t chosen =
                stratum.first + (uint32_t)random_bits(phase, segment) % (uint32_t)stratum.count;
            const uint32_t line = chosen / (uint32_t)in_row,
                           plane = line / (uint32_t)nodes.sizes[2];
            const int64_t along = (chosen - line * in_row) * SEGMENT;
            const int64_t place = origin + plane / nodes.sizes[1] * strides.sizes[0] +
                                  plane % nodes.sizes[1] * strides.sizes[1] +
                                  (line - plane * nodes.sizes[2]) * strides.sizes[2] + along;
            const double *restrict values = data.values + place;
            const float *restrict sizes = data.sizes + place;
            double *restrict row_of_samples =
                samples +
                (segments % 4 ? segment : segment % 4 * (segments / 4) + segment / 4) * SEGMENT;
            double base[SEGMENT];
            for (int i = 0; i < SEGMENT; i++) {
                const double one = values[around->pairs[0].one + i],
                             other = values[around->pairs[0].other + i];
                const double target = values[i] - (base[i] = (one + other) / 2);
                row_of_samples[TARGET_ROW * count + i] =
                    along + i < nodes.sizes[LAST] ? target : NAN;
                row_of_samples[SLOPE_ROW * count + i] = fabs(one - other);
            }
            for (int g = 0; g < around->groups; g++) {
                double value[SEGMENT] = {0}, size[SEGMENT] = {0};
                const double share = 0.5 / (around->starts[g + 1] - around->starts[g]);
                for (int k = around->starts[g]; k < around->starts[g + 1]; k++) {
                    const offset_pair pair = around->pairs[k];
                    for (int i = 0; i < SEGMENT; i++)
                        value[i] += values[pair.one + i] + values[pair.other + i];
                    for (int i = 0; i < SEGMENT && g < around->near_groups; i++)
                        size[i] += sizes[pair.one + i] + sizes[pair.other + i];
                }
                for (int i = 0; i < SEGMENT && g > 0; i++)
                    row_of_samples[value_row(g) * count + i] = value[i] * share - base[i];
                for (int i = 0; i < SEGMENT && g < around->near_groups; i++)
                    row_of_samples[size_row(around, g) * count + i] = size[i] * share;
            }
        }
    }
}

predictor train(training *work, const pass *of, int64_t phase, pass_data data,
                const neighbourhood *around)
{
    const grid nodes = phase_grid(of, phase);
    const int64_t all_segments =
        grid_count(nodes) / nodes.sizes[LAST] * divide_up(nodes.sizes[LAST], SEGMENT);
    const int64_t wanted =
        least(greatest(grid_count(nodes) / NODES_A_SAMPLE, FEWEST_SAMPLES), MOST_SAMPLES);
    const int64_t segments = least(all_segments, wanted / SEGMENT / 4 * 4),
                  count = segments * SEGMENT;
    if (!work->neighbours.count) work->neighbours = buffer_of(1, sizeof *around);
    neighbourhood *copy = on_host(&work->neighbours, WRITE);
    if (copy) *copy = *around;
    const int64_t rows = size_row(around, around->near_groups);
    double *samples = buffer_room(&work->samples, rows * count, sizeof *samples);
    gather_samples(of, phase, data, on_device(&work->neighbours, READ), segments, all_segments,
                   samples);
    samples = on_host(&work->samples, UPDATE);
    if (failed()) return (predictor){0};
    return fit_predictor(samples, count, (double)all_segments / (double)segments, around);
}

void training_free(training *of)
{
    buffer_free(&of->neighbours);
    buffer_free(&of->samples);
}
