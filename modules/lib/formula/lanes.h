/* FOR_STRIP_ELEMENTS: the first `count` elements of one lane's strip, each by itself. A core takes
 * whole vectors, and several at once to hide a polynomial's latency. A GPU's lane takes one at a
 * time, which saves registers. */
#pragma once

#include "core/kernel.h"

/* clang-format off */
#if LANES_ARE_THREADS || OFFLOAD_BUILD
#define FOR_STRIP_ELEMENTS(i, count) \
    PRAGMA(nounroll) \
    for (int64_t i = 0; i < (count); i++)
#else
#define FOR_STRIP_ELEMENTS(i, count) \
    EXPANDED_PRAGMA(clang loop vectorize(assume_safety) vectorize_width(VECTOR_BYTES / 8) \
                    interleave_count(4) unroll(disable)) \
    for (int64_t i = 0; i < (count); i++)
#endif
/* clang-format on */
