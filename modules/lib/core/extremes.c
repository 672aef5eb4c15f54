#include "core/extremes.h"

#include "core/kernel.h"
#include "core/real_bits.h"

#include <math.h>

/* Turns a real's bits into an integer of the same order, and back. A compiler may not reorder a
 * search among reals, and so would leave the vector unit idle. */
static inline int64_t in_order(int64_t bits) { return bits < 0 ? bits ^ INT64_MAX : bits; }

extremes own_extremes(const void *data, element_type type, int64_t count, double fill)
{
    const int64_t infinity = (int64_t)bits_of_double(INFINITY);
    int64_t low = infinity, high = ~infinity, others = 0;
    FOR_EACH_REDUCING(i, count, reduction(min : low) reduction(max : high) reduction(+ : others)) {
        const double x = element_at(data, type, i);
        const bool counts = isfinite(x) & (x != fill);
        const int64_t key = in_order((int64_t)bits_of_double(x));
        low = least(low, counts ? key : INT64_MAX);
        high = greatest(high, counts ? key : INT64_MIN);
        others += !counts;
    }
    return (extremes){double_of_bits(in_order(low)), double_of_bits(in_order(high)), others};
}
