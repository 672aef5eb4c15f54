#include "network/optimizer.h"

#include "core/kernel.h"

#include <math.h>

void optimizer_free(optimizer *of) { FREE_BUFFERS(&of->moments[0], &of->moments[1]); }

void optimizer_step(optimizer *of, buffer *weights, buffer *gradient)
{
    const int64_t count = weights->count;
    FOR_ALL(one, of->moments, 1 + of->is_adam)
        if (!one->count) *one = buffer_zeroed(count, sizeof(float));
    float *w = on_device(weights, UPDATE), *mean = on_device(&of->moments[0], UPDATE);
    const float *slopes = on_device(gradient, READ), decay = (float)of->decay;
    of->steps++;
    if (!of->is_adam) {
        const float rate = (float)of->rate, momentum = (float)of->momentum;
        FOR_EACH(i, count) {
            mean[i] = momentum * mean[i] + slopes[i] + decay * w[i];
            w[i] -= rate * mean[i];
        }
        return;
    }
    /* The moments start at 0, and these undo that bias. */
    const float rate = (float)(of->rate / (1 - pow(0.9, (double)of->steps))),
                unbiasing = (float)(1 / (1 - pow(0.999, (double)of->steps)));
    float *square = on_device(&of->moments[1], UPDATE);
    FOR_EACH(i, count) {
        const float slope = slopes[i] + decay * w[i];
        mean[i] = 0.9F * mean[i] + 0.1F * slope;
        square[i] = 0.999F * square[i] + 0.001F * slope * slope;
        w[i] -= rate * mean[i] / (sqrtf(square[i] * unbiasing) + 1e-8F);
    }
}
