#include "network/optimizer.h"

#include "core/kernel.h"

void optimizer_free(optimizer *of) { FREE_BUFFERS(&of->moments[0], &of->moments[1]); }

void optimizer_step(optimizer *of, buffer *weights, buffer *gradient)
{
    const int64_t count = weights->count, decayed = count - of->undecayed;
    FOR_ALL(one, of->moments, moment_count(of))
        if (!one->count) *one = buffer_zeroed(count, sizeof(float));
    float *w = on_device(weights, UPDATE), *mean = on_device(&of->moments[0], UPDATE);
    const float *slopes = on_device(gradient, READ), decay = (float)of->decay;
    of->steps++;
    if (!of->is_adam) {
        const momentum_rule rule = rule_of(of);
        FOR_EACH(i, count) step_with_momentum(rule, slopes[i], mean + i, w + i);
        return;
    }
    /* The moments start at 0, and these undo that bias. */
    const float rate = (float)(of->rate / (1 - pow(0.9, (double)of->steps))),
                unbiasing = (float)(1 / (1 - pow(0.999, (double)of->steps)));
    float *square = on_device(&of->moments[1], UPDATE);
    FOR_EACH(i, count) {
        const float slope = slopes[i] + (i < decayed ? decay : 0) * w[i];
        mean[i] = flushed(0.9F * mean[i] + 0.1F * slope);
        square[i] = flushed(0.999F * square[i] + 0.001F * slope * slope);
        w[i] = flushed(w[i] - rate * mean[i] / (sqrtf(square[i] * unbiasing) + 1e-8F));
    }
}
