#pragma once

#include "core/kernel.h"

/* A core takes a cell's slots a vector at a time. On a GPU, a cell's lanes take one each. */
enum { MOST_SLOTS_AT_ONCE = 8, SLOTS_AT_ONCE = LANES_ARE_THREADS ? 1 : MOST_SLOTS_AT_ONCE };

#if LANES_ARE_THREADS
#define SUM_OF_SLOTS(x) (x)[0]
#else
#define SUM_OF_SLOTS(x)                               \
    __extension__({                                   \
        const __auto_type fours = (x).lo + (x).hi;    \
        const __auto_type twos = fours.lo + fours.hi; \
        twos[0] + twos[1];                            \
    })
#endif
