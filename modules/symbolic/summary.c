#include "symbolic/summary.h"

/* Step k takes l divisions and 2 l u multiplications and additions. The total may pass 64 bits, so
 * its halves are summed apart, which no order can change. */
factor_size size_of_factors(factor_counts *counts)
{
    const int32_t *lower = on_device(&counts->counts[LOWER], READ);
    const int32_t *upper = on_device(&counts->counts[UPPER], READ);
    const int64_t n = counts->dense_from.count;
    int64_t in_lower = 0, in_upper = 0, high = 0, low = 0;
    FOR_EACH_REDUCING(k, n, reduction(+ : in_lower, in_upper, high, low)) {
        const int64_t flops = lower[k] * (2L * upper[k] + 1);
        in_lower += lower[k];
        in_upper += upper[k];
        high += flops >> 32;
        low += flops & UINT32_MAX;
    }
    return (factor_size){{in_lower, in_upper}, 0x1p32 * (double)high + (double)low};
}

static inline bool may_join(const int32_t *upper, const int32_t *dense_from, int64_t i)
{
    return i > 0 && upper[i] == upper[i - 1] - 1 && dense_from[i] < i;
}

/* The two conditions force row i of L to be full from r on. A row that cannot join its neighbour
 * starts a supernode whatever came before, so the stretches between such rows are independent. */
static buffer mark_first_rows(factor_counts *counts)
{
    const int64_t n = counts->dense_from.count;
    buffer made = buffer_of(n + 1, sizeof(bool));
    const int32_t *upper = on_device(&counts->counts[UPPER], READ);
    const int32_t *dense_from = on_device(&counts->dense_from, READ);
    bool *is_first = on_device(&made, WRITE);
    FOR_EACH(head, n + 1) {
        if (head < n && may_join(upper, dense_from, head)) continue;
        is_first[head] = true;
        for (int64_t i = head + 1, first = head; i < n && may_join(upper, dense_from, i); i++) {
            is_first[i] = dense_from[i] > first;
            if (is_first[i]) first = i;
        }
    }
    return made;
}

buffer find_supernodes(factor_counts *counts)
{
    SCOPED(buffer) marks = mark_first_rows(counts);
    buffer made = buffer_of(marks.count, sizeof(int32_t));
    const bool *is_first = on_host(&marks, READ);
    int32_t *first_rows = on_host(&made, WRITE);
    if (failed()) return made;
    made.count = 0;
    for (int32_t i = 0; i < marks.count; i++) {
        first_rows[made.count] = i;
        made.count += is_first[i];
    }
    return made;
}
