#include "network/weight_transfer.h"

#include "ranks/comm.h"

#include <string.h>

/* The host's threads take so many weights at a time, so a norm does not depend on them. */
enum { CHUNK = 1 << 14 };

typedef uint32_t float_bits __attribute__((may_alias));

weight_transfer weight_transfer_of(network *net, transfer_settings settings)
{
    const int64_t count = net->weights.count;
    weight_transfer made = {net, settings, .full = buffer_copy(&net->weights),
                            buffer_of(4 * (count + net->shape.layers), 1)};
    FOR_ALL(layer, made.layers, net->shape.layers) layer->bytes = greatest(settings.bytes, 1);
    return made;
}

void weight_transfer_free(weight_transfer *of) { FREE_BUFFERS(&of->full, &of->packed); }

static int threads_for(int64_t count)
{
    return (int)least(device_threads(), 1 + count / CHUNK / 2);
}

static void pack_planes(const float_bits *weights, int64_t count, int64_t planes, uint8_t *to)
{
    for (int64_t plane = 0; plane < planes; plane++) {
        const uint32_t shift = 24 - 8 * plane;
        uint8_t *bytes = to + plane * count;
#pragma omp parallel for simd num_threads(threads_for(count))
        for (int64_t i = 0; i < count; i++) bytes[i] = (uint8_t)(weights[i] >> shift);
    }
}

static void unpack_layer(const uint8_t *from, int64_t count, int64_t biases, int64_t planes,
                         float_bits *to)
{
    const uint8_t *bytes = from + 4 * biases;
    /* A plane that was not sent is read from the first, and masked. */
    const int64_t second = planes > 1 ? count : 0, third = planes > 2 ? 2 * count : 0,
                  fourth = planes > 3 ? 3 * count : 0;
    const uint32_t kept = ~0U << (32 - 8 * planes);
    FOR_EACH(i, count)
        to[i] = kept & ((uint32_t)bytes[i] << 24 | (uint32_t)bytes[second + i] << 16 |
                        (uint32_t)bytes[third + i] << 8 | bytes[fourth + i]);
    FOR_EACH(i, biases) to[count + i] = ((const float_bits *)from)[i];
}

void send_weights(weight_transfer *of)
{
    network *net = of->net;
    const float_bits *full = on_host(&of->full, READ);
    float_bits *weights = on_device(&net->weights, WRITE);
    uint8_t *here = on_host(&of->packed, WRITE), *there = on_device(&of->packed, WRITE);
    int64_t starts[MOST_LAYERS + 1] = {0};
    for (int64_t layer = 0; layer < net->shape.layers && !failed(); layer++) {
        const layer_part part = part_of_layer(&net->shape, net->parallelism, layer);
        const int64_t biases = part.columns.count, count = part.rows.count * biases,
                      planes = of->layers[layer].bytes;
        memcpy(here + starts[layer], full + part.first + count, 4 * biases);
        pack_planes(full + part.first, count, planes, here + starts[layer] + 4 * biases);
        starts[layer + 1] = round_up(starts[layer] + 4 * biases + planes * count, 4);
        of->sent += planes * count;
    }
    if (here != there) copy_to_device(there, here, starts[net->shape.layers]);
    for (int64_t layer = 0; layer < net->shape.layers && !failed(); layer++) {
        const layer_part part = part_of_layer(&net->shape, net->parallelism, layer);
        unpack_layer(there + starts[layer], part.rows.count * part.columns.count,
                     part.columns.count, of->layers[layer].bytes, weights + part.first);
    }
}

static double sum_of_squares(const float *weights, int64_t count)
{
    const int64_t chunks = divide_up(count, CHUNK);
    SCOPED_MEMORY double *partial = allocate(chunks, sizeof *partial);
    if (!partial) return 0;
#pragma omp parallel for num_threads(threads_for(count))
    for (int64_t chunk = 0; chunk < chunks; chunk++) {
        const float *own = weights + chunk * CHUNK;
        const int64_t length = least(count - chunk * CHUNK, CHUNK);
        double sums[2 * AT_ONCE] = {0};
        for (int64_t first = 0; first < length; first += COUNT_OF(sums))
            for (int64_t k = 0; k < least(length - first, COUNT_OF(sums)); k++)
                sums[k] += (double)own[first + k] * own[first + k];
        partial[chunk] = TOTAL(sums) + TOTAL(sums + AT_ONCE);
    }
    double total = 0;
    FOR_ALL(one, partial, chunks) total += *one;
    return total;
}

static void adapt(weight_transfer *of, const float *full)
{
    const network *net = of->net;
    const bool is_split = net->parallelism != DATA_PARALLEL;
    double squares[MOST_LAYERS] = {0};
    for (int64_t layer = 0; layer < net->shape.layers && !failed(); layer++) {
        const layer_part part = part_of_layer(&net->shape, net->parallelism, layer);
        if (!is_split || part.is_shared || comm_rank() == 0)
            squares[layer] =
                sum_of_squares(full + part.first, part.rows.count * part.columns.count);
    }
    if (is_split) comm_sum_reals(squares, net->shape.layers);
    for (int64_t k = 0; k < net->shape.layers; k++) {
        layer_precision *layer = &of->layers[k];
        const double norm = sqrt(squares[k]);
        layer->stalls +=
            layer->norm > 0 && (norm - layer->norm) / layer->norm < of->settings.threshold;
        layer->norm = norm;
        if (layer->stalls == of->settings.interval)
            layer->bytes = least(layer->bytes + 1, 4), layer->stalls = 0;
    }
}

void update_on_host(weight_transfer *of, optimizer *with)
{
    if (!with->moments->count) *with->moments = buffer_zeroed(of->full.count, sizeof(float));
    float *full = on_host(&of->full, UPDATE), *velocities = on_host(with->moments, UPDATE);
    const float *slopes = on_host(&of->net->gradient, READ);
    const int64_t count = failed() ? 0 : of->full.count;
    const momentum_rule rule = rule_of(with);
#pragma omp parallel for simd num_threads(threads_for(count))
    for (int64_t i = 0; i < count; i++)
        step_with_momentum(rule, slopes[i], velocities + i, full + i);
    with->steps++;
    if (!of->settings.bytes) adapt(of, full);
}
