#include "core/spares.h"

#include "core/arithmetic.h"

#include <string.h>

/* The allocators reuse smaller ones themselves. */
enum { LEAST_SPARE = 8 << 10 };

static void *taken_out(spares *from, int index)
{
    void *memory = from->blocks[index].memory;
    from->bytes -= from->blocks[index].bytes;
    from->count--;
    memmove(from->blocks + index, from->blocks + index + 1,
            (from->count - index) * sizeof *from->blocks);
    return memory;
}

void *spares_take(spares *from, size_t bytes, size_t excess, size_t in_use)
{
    if (!from->are_kept || bytes < LEAST_SPARE) return NULL;
    if (in_use + bytes > from->most_in_use) from->most_in_use = in_use + bytes;
    for (int i = from->count - 1; i >= 0; i--)
        if (from->blocks[i].bytes >= bytes && from->blocks[i].bytes <= bytes + excess)
            return taken_out(from, i);
    while (from->count && in_use + bytes + from->bytes > from->most_in_use / 4 * 5)
        from->free_block(taken_out(from, 0));
    return NULL;
}

void spares_give(spares *to, void *memory, size_t bytes)
{
    if (!to->are_kept || bytes < LEAST_SPARE) return to->free_block(memory);
    if (to->count == COUNT_OF(to->blocks)) to->free_block(taken_out(to, 0));
    to->blocks[to->count].memory = memory;
    to->blocks[to->count++].bytes = bytes;
    to->bytes += bytes;
}

void spares_clear(spares *of)
{
    while (of->count) of->free_block(taken_out(of, of->count - 1));
}

void spares_keep(spares *of, bool are_kept)
{
    spares_clear(of);
    of->are_kept = are_kept;
    of->most_in_use = 0;
}
