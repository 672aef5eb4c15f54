#include "core/holes.h"

#include <string.h>

static void remove_hole(list *holes, hole *one)
{
    memmove(one, one + 1, ((hole *)holes->items + --holes->count - one) * sizeof *one);
}

void add_hole(list *holes, void *first, int64_t bytes)
{
    if (!first || !bytes || !list_extend(holes, 1, sizeof(hole))) return;
    hole *all = holes->items;
    const int64_t count = holes->count - 1;
    int64_t at = 0;
    for (int64_t end = count; at < end;) {
        const int64_t middle = (at + end) / 2;
        if ((uintptr_t)all[middle].first < (uintptr_t)first)
            at = middle + 1;
        else
            end = middle;
    }
    memmove(all + at + 1, all + at, (count - at) * sizeof *all);
    all[at] = (hole){first, bytes};
    for (int64_t i = least(at, count - 1); i >= greatest(at - 1, 0); i--)
        if (all[i].first + all[i].bytes == all[i + 1].first) {
            all[i].bytes += all[i + 1].bytes;
            remove_hole(holes, &all[i + 1]);
        }
}

void *take_from_holes(list *holes, int64_t bytes)
{
    hole *best = NULL;
    FOR_ITEMS(hole, one, holes)
        if (one->bytes >= bytes && (!best || one->bytes < best->bytes)) best = one;
    if (!best) return NULL;
    char *taken = best->first;
    *best = (hole){taken + bytes, best->bytes - bytes};
    if (!best->bytes) remove_hole(holes, best);
    return taken;
}

bool take_whole_hole(list *holes, const void *first, int64_t bytes)
{
    FOR_ITEMS(hole, one, holes)
        if (one->first == first && one->bytes == bytes) {
            remove_hole(holes, one);
            return true;
        }
    return false;
}
