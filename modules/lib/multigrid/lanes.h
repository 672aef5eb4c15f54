/* The lane loop of the cycle's product.
 *
 * FOR_SLICED_LANES: so many slices of SLICE_LANES lanes, where slice s walks the steps from
 * starts[s] to starts[s + 1]. A core holds a slice in one register. */
#pragma once

#include "core/kernel.h"

enum { SLICE_LANES = 8 };

/* clang-format off */
#if LANES_ARE_THREADS

#define FOR_SLICED_LANES(step, slice, member, slices, starts) \
    MENTION(slices, starts) \
    FOR_LANES(lane_, (slices) * SLICE_LANES) \
    for (int64_t slice = lane_ / SLICE_LANES, member = lane_ % SLICE_LANES, step = (starts)[slice]; \
         step < (starts)[slice + 1]; step++)

#else

#define FOR_SLICED_LANES(step, slice, member, slices, starts) \
    MENTION(slices, starts) \
    for (int64_t slice = 0; slice < (slices); slice++) \
    PRAGMA(nounroll) \
    for (int64_t step = (starts)[slice]; step < (starts)[slice + 1]; step++) \
    PRAGMA(unroll) \
    for (int64_t member = 0; member < SLICE_LANES; member++)

#endif
/* clang-format on */
