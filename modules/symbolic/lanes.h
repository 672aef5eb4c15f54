/* FOR_BITS_AND_LANES: every lane walks the set bits of a word, from the lowest. */
#pragma once

#include "core/kernel.h"

/* clang-format off */
#define FOR_BITS(bit, word) \
    for (uint64_t bit##_left = (word), bit = 0; \
         bit##_left && (bit = __builtin_ctzl(bit##_left), true); bit##_left &= bit##_left - 1)

#if LANES_ARE_THREADS

#define FOR_BITS_AND_LANES(bit, word, lane, lanes) \
    MENTION(word, lanes) \
    FOR_LANES(lane, lanes) \
    FOR_BITS(bit, word)

#else

#define FOR_BITS_AND_LANES(bit, word, lane, lanes) \
    MENTION(word, lanes) \
    FOR_BITS(bit, word) \
    FOR_LANES(lane, lanes)

#endif
/* clang-format on */
