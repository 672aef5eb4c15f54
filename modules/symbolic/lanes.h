/* FOR_BITS_AND_LANES: every lane walks the set bits of a word, from the lowest. */
#pragma once

#include "core/kernel.h"

/* clang-format off */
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
