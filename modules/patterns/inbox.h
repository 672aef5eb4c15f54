/* Where a rank combines messages under min and max. The least of some messages is the same in any
 * order, so an atomic keeps it. */
#pragma once

#include "core/real_bits.h"

#include <stdbool.h>

/* Messages go by their priorities: the least wins, and NaN is less than all. The sign is -1 under
 * max.
 */
static inline int64_t priority_of(double x, double sign)
{
    return x == x ? order_of_real(sign * x) : INT64_MIN;
}

static inline double message_of_priority(int64_t priority, double sign)
{
    return priority == INT64_MIN ? __builtin_nan("") : sign * real_of_order(priority);
}

/* That of infinity, which is as good as none. */
#define NO_MESSAGE 0x7FF0000000000000L

/* Returns whether it was less. */
static inline bool keep_least(int64_t *place, int64_t priority)
{
    int64_t before = __atomic_load_n(place, __ATOMIC_RELAXED);
    while (__builtin_expect(priority < before, false))
        if (__atomic_compare_exchange_n(place, &before, priority, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            return true;
    return false;
}

/* More than so many outgrow a cache, and are fetched ahead. */
enum { CACHED_MESSAGES = 1 << 19 };

enum { OWN_LIST, GHOST_LIST, INBOX_LISTS };

/* On the device. A place is listed when it first gets a better message. */
typedef struct {
    int64_t *priorities; /* [places] */
    int32_t *is_listed;  /* [places] */
    int32_t *listed;     /* [own vertices], and then the ghosts' places */
    int64_t *counts;     /* [INBOX_LISTS] */
    int64_t before, own;
    int64_t lists_own;
    double sign;
} inbox;

static inline void deliver(const inbox *to, int64_t place, double message)
{
    if (!keep_least(&to->priorities[place], priority_of(message, to->sign))) return;
    const bool is_ghost = (uint64_t)(place - to->before) >= (uint64_t)to->own;
    if (!(is_ghost || to->lists_own) ||
        __atomic_exchange_n(&to->is_listed[place], 1, __ATOMIC_RELAXED))
        return;
    const int64_t at = __atomic_fetch_add(&to->counts[is_ghost], 1, __ATOMIC_RELAXED);
    to->listed[is_ghost ? to->own + at : at] = (int32_t)(is_ghost ? place : place - to->before);
}
