/* Steps against a gradient, by Adam or with momentum. */
#pragma once

#include "core/buffer.h"

#include <math.h>

typedef struct {
    bool is_adam;
    double rate, momentum; /* Adam has its own momentum */
    double decay;          /* times a weight, this is added to its gradient */
    int64_t undecayed;     /* in Adam, the last so many weights have none */
    int64_t steps;
    buffer moments[2]; /* float, as the weights */
} optimizer;

static inline int moment_count(const optimizer *of) { return 1 + of->is_adam; }

void optimizer_free(optimizer *of);
void optimizer_step(optimizer *of, buffer *weights, buffer *gradient);

/* A running mean of zeros would stay among the subnormal numbers, on which some cores are slow. */
static inline float flushed(float mean) { return fabsf(mean) < 1e-30F ? 0 : mean; }

typedef struct {
    float rate, momentum, decay;
} momentum_rule;

static inline momentum_rule rule_of(const optimizer *of)
{
    return (momentum_rule){(float)of->rate, (float)of->momentum, (float)of->decay};
}

static inline void step_with_momentum(momentum_rule by, float slope, float *velocity, float *weight)
{
    *velocity = flushed(by.momentum * *velocity + slope + by.decay * *weight);
    *weight = flushed(*weight - by.rate * *velocity);
}
