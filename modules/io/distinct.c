#include "io/distinct.h"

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
