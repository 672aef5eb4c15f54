/* The lane loop of the products with a basis.
 *
 * FOR_LANES_OF_GROUPS: so many groups of WARP_LANES lanes, which all walk the same steps. A core
 * takes one group at a time, and holds it in registers. */
#pragma once

#include "core/kernel.h"

enum { WARP_LANES = 32 };

/* clang-format off */
#if LANES_ARE_THREADS

#define FOR_LANES_OF_GROUPS(group, groups, step, steps, member) \
    MENTION(groups, steps) \
    FOR_LANES(lane_, (groups) * WARP_LANES) \
    for (int64_t group = lane_ / WARP_LANES, member = lane_ % WARP_LANES, step = 0; step < (steps); step++)

#else

#define FOR_LANES_OF_GROUPS(group, groups, step, steps, member) \
    MENTION(groups, steps) \
    for (int64_t group = 0; group < (groups); group++) \
    PRAGMA(nounroll) \
    for (int64_t step = 0; step < (steps); step++) \
    PRAGMA(unroll) \
    for (int64_t member = 0; member < WARP_LANES; member++)

#endif
/* clang-format on */
