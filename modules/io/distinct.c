#include "io/distinct.h"

#include "ranks/comm.h"

#include <stdlib.h>
#include <string.h>

void keep_distinct(list *items, size_t size, int (*compare)(const void *, const void *))
{
    if (!items->count) return;
    char *all = items->items;
    qsort(all, items->count, size, compare);
    int64_t kept = 1;
    for (int64_t i = 1; i < items->count; i++)
        if (compare(all + (kept - 1) * size, all + i * size) != 0)
            memmove(all + kept++ * size, all + i * size, size);
    items->count = kept;
}

list gather_lists(const list *own, size_t size)
{
    const range part = {comm_sum_before(own->count), own->count};
    list all = {0};
    char *items = list_extend(&all, comm_sum(own->count), size);
    if (items && part.count) memcpy(items + part.first * size, own->items, part.count * size);
    if (!all_ok() || !comm_share_parts(items, part, size)) all.count = 0;
    return all;
}
