#include "network/network.h"

#include "core/kernel.h"
#include "core/random.h"
#include "gemm/thin.h"

#include <math.h>

int64_t weights_before(const network_shape *of, int64_t layer)
{
    int64_t count = 0;
    for (int64_t k = 0; k < layer; k++) count += (of->widths[k] + 1) * of->widths[k + 1];
    return count;
}

double training_bytes(const network_shape *of, double rows)
{
    double floats = 0, widest = 0;
    for (int64_t k = 0; k < of->layers; k++) {
        const double outputs = (double)of->widths[k + 1];
        floats += (4 * (double)(of->widths[k] + 1) + rows) * outputs;
        widest = fmax(widest, k + 1 < of->layers ? outputs : 0);
    }
    return (floats + rows * widest * (double)least(of->layers - 1, 2)) * sizeof(float);
}

network network_of(network_shape shape, uint64_t seed)
{
    network made = {shape, buffer_zeroed(weights_before(&shape, shape.layers), sizeof(float))};
    float *all = on_device(&made.weights, UPDATE);
    for (int64_t layer = 0; layer < shape.layers; layer++) {
        const int64_t first = weights_before(&shape, layer),
                      count = shape.widths[layer] * shape.widths[layer + 1];
        const double limit = sqrt(6 / (double)(shape.widths[layer] + shape.widths[layer + 1]));
        const uint64_t stream = random_bits(seed, layer);
        FOR_EACH(i, count)
            all[first + i] = (float)(limit * signed_unit(random_bits(stream, i), 24));
    }
    return made;
}

void network_free(network *of)
{
    FOR_ALL(one, of->outputs, MOST_LAYERS) buffer_free(one);
    FREE_BUFFERS(&of->weights, &of->gradient, &of->deltas[0], &of->deltas[1]);
    gemm_kernel_free(&of->gemm);
}

static void multiply(network *of, gemm_product product)
{
    const int64_t sizes[] = {product.m, product.n, product.k};
    product.type = FLOAT32;
    product.alpha = 1;
    if (gemm_is_thin(&product)) return gemm_thin(&product, &of->gemm.packed);
    of->gemm.uses_blas = blas_name() && !*blas_start(0).text && !blas_is_outrun(sizes);
    if (!of->gemm.uses_blas)
        buffer_room(&of->gemm.packed, gemm_packed_words(sizes, sizeof(float)), sizeof(float));
    gemm_multiply(&of->gemm, product);
}

static int64_t output_stride(const network *of, int64_t layer)
{
    const int64_t width = of->shape.widths[layer + 1];
    return layer + 1 == of->shape.layers ? logit_stride(width) : input_stride(width);
}

/* The ones and zeros are written only when it grows. */
static float *room_for_rows(buffer *room, int64_t rows, int64_t width, int64_t stride)
{
    if (room->count >= rows * stride) return on_device(room, UPDATE);
    buffer_free(room);
    *room = buffer_zeroed(rows * stride, sizeof(float));
    float *all = on_device(room, UPDATE);
    FOR_EACH(row, stride > width ? rows : 0) all[row * stride + width] = 1;
    return all;
}

float *network_forward(network *of, const float *inputs, int64_t rows)
{
    const float *weights = on_device(&of->weights, READ);
    float *outputs = NULL;
    for (int64_t layer = 0; layer < of->shape.layers && !failed(); layer++, inputs = outputs) {
        const int64_t before = of->shape.widths[layer], width = of->shape.widths[layer + 1],
                      stride = output_stride(of, layer);
        const bool is_hidden = layer + 1 < of->shape.layers;
        outputs = room_for_rows(&of->outputs[layer], rows, is_hidden ? width : stride, stride);
        multiply(of, (gemm_product){.m = rows,
                                    width,
                                    before + 1,
                                    .a = {inputs, input_stride(before)},
                                    {weights + weights_before(&of->shape, layer), width},
                                    outputs,
                                    stride});
        FOR_EACH(i, is_hidden ? rows * stride : 0) outputs[i] = outputs[i] < 0 ? 0 : outputs[i];
    }
    return outputs;
}

void network_backward(network *of, const float *inputs, const float *logit_gradient, int64_t rows)
{
    const float *weights = on_device(&of->weights, READ), *delta = logit_gradient;
    float *gradient = buffer_room(&of->gradient, of->weights.count, sizeof *gradient);
    for (int64_t layer = of->shape.layers - 1; layer >= 0 && !failed(); layer--) {
        const int64_t before = of->shape.widths[layer], width = of->shape.widths[layer + 1],
                      first = weights_before(&of->shape, layer), stride = input_stride(before);
        const float *below = layer ? on_device(&of->outputs[layer - 1], READ) : inputs;
        const gemm_operand above = {delta, output_stride(of, layer)};
        multiply(of, (gemm_product){.m = before + 1,
                                    width,
                                    rows,
                                    .a = {below, stride, true},
                                    above,
                                    gradient + first,
                                    width});
        if (!layer) break;
        float *next = room_for_rows(&of->deltas[layer % 2], rows, stride, stride);
        multiply(of, (gemm_product){.m = rows,
                                    before,
                                    width,
                                    .a = above,
                                    {weights + first, width, true},
                                    next,
                                    stride});
        FOR_EACH(i, rows * stride) next[i] = below[i] > 0 ? next[i] : 0;
        delta = next;
    }
    if (comm_size() == 1) return;
    float *sums = on_host(&of->gradient, UPDATE);
    if (all_ok()) comm_sum_elements(sums, of->gradient.count, MPI_FLOAT);
}
