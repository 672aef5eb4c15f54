/* The codec's lane loops. In these two, every lane walks the same steps in order.
 *
 * FOR_STEPS_IN_STRIPS: for sums that a core should keep in registers. It may also run the lanes up
 * to the next multiple of STRIP_SLACK.
 * FOR_STEPS_AND_SCALAR_LANES: for steps that do not suit a vector unit. */
#pragma once

#include "core/kernel.h"

enum { STRIP_SLACK = 16 };

/* clang-format off */
#if LANES_ARE_THREADS

#define FOR_STEPS_IN_STRIPS FOR_STEPS_AND_LANES

#define FOR_STEPS_AND_SCALAR_LANES FOR_STEPS_AND_LANES

#else

#define FOR_STEPS_IN_STRIPS(step, steps, lane, lanes) \
    MENTION(steps, lanes) \
    for (int64_t strip_ = 0; strip_ < (lanes); strip_ += STRIP_SLACK) \
    for (int64_t step = 0; step < (steps); step++) \
    PRAGMA(omp simd) \
    for (int64_t lane = strip_; lane < strip_ + STRIP_SLACK; lane++)

#define FOR_STEPS_AND_SCALAR_LANES(step, steps, lane, lanes) \
    MENTION(steps, lanes) \
    for (int64_t step = 0; step < (steps); step++) \
    FOR_COLLIDING_LANES(lane, lanes)

#endif
/* clang-format on */
