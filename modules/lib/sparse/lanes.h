/* The lane loops of the sparse product. In each, every lane walks its steps in order.
 *
 * FOR_STREAMED_LANES: all TILE_LANES, where each step reads doubles from an array of its own, at
 * `stream` + lane. A lane is `strip` + `member`; a pointer that has the first added leaves the
 * second a constant in each instruction. A core keeps a strip of lanes in registers through all
 * steps; it cannot follow dozens of streams by itself, so each is fetched a tile ahead. Unrolled
 * steps would spill their pointers. FOR_GROUPED_LANES: all TILE_LANES, where the g-th group of
 * GROUP_LANES lanes walks the steps from starts[g] to starts[g + 1]. FOR_JAGGED_LANES: step k has
 * starts[k + 1] - starts[k] lanes, and none has more than the step before it. */
#pragma once

#include "core/kernel.h"

enum { GROUP_LANES = 4, STRIP_LANES = 16 };

/* For the loop condition of FOR_STREAMED_LANES. */
static inline bool fetch_strip(const double *current)
{
    prefetch_bytes(current, TILE_LANES * sizeof *current, STRIP_LANES * sizeof *current);
    return true;
}

/* clang-format off */
#if LANES_ARE_THREADS

#define FOR_STREAMED_LANES(step, steps, strip, member, stream) \
    MENTION(steps, 0) \
    FOR_LANES(strip, TILE_LANES) \
    for (int64_t step = 0, member = 0; step < (steps); step++) \
    MENTION(stream, 0)

#define FOR_GROUPED_LANES(step, group, member, starts) \
    FOR_LANES(lane_, TILE_LANES) \
    for (int64_t group = lane_ / GROUP_LANES, member = lane_ % GROUP_LANES, step = (starts)[group]; \
         step < (starts)[group + 1]; step++)

#define FOR_JAGGED_LANES(step, steps, lane, starts) \
    MENTION(steps, starts) \
    FOR_LANES(lane, (steps) ? (starts)[1] - (starts)[0] : 0) \
    for (int64_t step = 0; step < (steps) && lane < (starts)[step + 1] - (starts)[step]; step++)

#else

#define FOR_STREAMED_LANES(step, steps, strip, member, stream) \
    MENTION(steps, 0) \
    for (int64_t strip = 0; strip < TILE_LANES; strip += STRIP_LANES) \
    PRAGMA(nounroll) \
    for (int64_t step = 0; step < (steps) && fetch_strip((stream) + strip); step++) \
    PRAGMA(omp simd) \
    for (int64_t member = 0; member < STRIP_LANES; member++)

#define FOR_GROUPED_LANES(step, group, member, starts) \
    for (int64_t group = 0; group < TILE_LANES / GROUP_LANES; group++) \
    for (int64_t step = (starts)[group]; step < (starts)[group + 1]; step++) \
    FOR_LANES(member, GROUP_LANES)

#define FOR_JAGGED_LANES(step, steps, lane, starts) \
    MENTION(steps, starts) \
    for (int64_t step = 0; step < (steps); step++) \
    FOR_LANES(lane, (starts)[step + 1] - (starts)[step])

#endif
/* clang-format on */
