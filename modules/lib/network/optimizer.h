/* Steps against a gradient, by Adam (Kingma and Ba, 2015) or with momentum. */
#pragma once

#include "core/buffer.h"

typedef struct {
    bool is_adam;
    double rate, momentum,
        decay; /* Adam has its own momentum; the decay is added to the gradient */
    int64_t steps;
    buffer moments[2]; /* float, as the weights */
} optimizer;

void optimizer_free(optimizer *of);
void optimizer_step(optimizer *of, buffer *weights, buffer *gradient);
