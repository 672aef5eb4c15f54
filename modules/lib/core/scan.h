/* The one scan on the device. */
#pragma once

#include "core/buffer.h"

/* Replaces each int32_t or int64_t by the sum up to and including it. So counts that follow a 0
 * become the starts of their rows. Only the last comes to the host, and is returned; 0 after a
 * failure. */
int64_t running_totals(buffer *counts);

/* The same of its first elements alone. */
static inline int64_t first_running_totals(buffer *counts, int64_t count)
{
    const int64_t whole = counts->count;
    on_device(counts, UPDATE);
    counts->count = least(count, whole);
    const int64_t total = running_totals(counts);
    counts->count = whole;
    return total;
}
