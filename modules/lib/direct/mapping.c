/* Each node has an interval of [0, ranks), which its children share (Pothen and Sun, 1993). */
#include "direct/mapping.h"

#include "core/error.h"
#include "core/memory.h"

#include <math.h>

/* Of a rank's work. So slight an overlap would cost more in messages than it balances. */
static const double SLIVER = 0.05;

typedef struct {
    double subtree, below;      /* costs, with and without its own */
    double low, high, unshared; /* its children take their parts from the top, down to `unshared` */
} interval;

static range ranks_of(interval *part, range above)
{
    const int64_t top = above.first + above.count;
    int64_t first = greatest((int64_t)floor(part->low + SLIVER), above.first),
            end = least((int64_t)ceil(part->high - SLIVER), top);
    if (end <= first) {
        first = least(greatest((int64_t)((part->low + part->high) / 2), above.first), top - 1);
        end = first + 1;
    }
    part->low = fmax(part->low, (double)first);
    part->unshared = part->high = fmin(part->high, (double)end);
    return (range){first, end - first};
}

range *map_to_ranks(const int32_t *parents, const double *costs, int32_t count, int ranks)
{
    SCOPED_MEMORY interval *all = allocate_zeroed(count + 1L, sizeof *all);
    range *groups = allocate(count + 1L, sizeof *groups);
    if (failed()) return groups;
    for (int32_t s = 0; s < count; s++) {
        all[s].subtree = all[s].below + costs[s];
        all[parents[s]].below += all[s].subtree;
    }
    all[count].high = all[count].unshared = ranks;
    groups[count] = (range){0, ranks};
    for (int32_t s = count - 1; s >= 0; s--) {
        interval *up = &all[parents[s]];
        all[s].high = up->unshared;
        all[s].low = up->unshared -= (up->high - up->low) * all[s].subtree / up->below;
        groups[s] = ranks_of(&all[s], groups[parents[s]]);
    }
    return groups;
}
