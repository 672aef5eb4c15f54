#include "core/extremes.h"

#include "core/kernel.h"
#include "core/real_bits.h"

#include <math.h>

extremes own_extremes(const void *data, element_type type, int64_t count, double fill)
{
    const int64_t infinity = order_of_real(INFINITY);
    int64_t low = infinity, high = ~infinity, others = 0;
    FOR_EACH_REDUCING(i, count, reduction(min : low) reduction(max : high) reduction(+ : others)) {
        const double x = element_at(data, type, i);
        const bool counts = isfinite(x) & (x != fill);
        const int64_t key = order_of_real(x);
        low = least(low, counts ? key : INT64_MAX);
        high = greatest(high, counts ? key : INT64_MIN);
        others += !counts;
    }
    return (extremes){real_of_order(low), real_of_order(high), others};
}
