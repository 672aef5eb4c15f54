#include "direct/arena.h"

#include "core/error.h"

#include <string.h>

/* They lie in the order of their addresses. */
typedef struct {
    double *first;
    int64_t words;
} hole;

static void remove_hole(list *holes, hole *one)
{
    memmove(one, one + 1, ((hole *)holes->items + --holes->count - one) * sizeof *one);
}

void arena_give(arena *to, double *first, int64_t words)
{
    if (!first || !words || !list_extend(&to->holes, 1, sizeof(hole))) return;
    hole *all = to->holes.items;
    const int64_t count = to->holes.count - 1;
    int64_t at = 0;
    for (int64_t end = count; at < end;) {
        const int64_t middle = (at + end) / 2;
        if ((uintptr_t)all[middle].first < (uintptr_t)first)
            at = middle + 1;
        else
            end = middle;
    }
    memmove(all + at + 1, all + at, (count - at) * sizeof *all);
    all[at] = (hole){first, words};
    for (int64_t i = least(at, count - 1); i >= greatest(at - 1, 0); i--)
        if (all[i].first + all[i].words == all[i + 1].first) {
            all[i].words += all[i + 1].words;
            remove_hole(&to->holes, &all[i + 1]);
        }
}

/* Delayed pivots can make each front larger than all before it, which no chunk would ever serve. */
static void release_idle_chunks(arena *of)
{
    buffer *chunks = of->chunks.items;
    for (int64_t i = of->chunks.count - 1; i >= 0; i--) {
        const double *first = on_device(&chunks[i], UPDATE);
        FOR_ITEMS(hole, one, &of->holes) {
            if (one->first != first || one->words != chunks[i].count - LINE_WORDS) continue;
            remove_hole(&of->holes, one);
            buffer_free(&chunks[i]);
            chunks[i] = chunks[--of->chunks.count];
            break;
        }
    }
}

/* Its last line is kept back, so that no hole reaches from one chunk into another. */
static double *from_new_chunk(arena *of, int64_t words)
{
    const int64_t usable = greatest(words, round_up(of->chunk_words, LINE_WORDS));
    release_idle_chunks(of);
    buffer *chunk = list_extend(&of->chunks, 1, sizeof *chunk);
    if (!chunk) return NULL;
    *chunk = buffer_of(usable + LINE_WORDS, sizeof(double));
    double *first = on_device_by_spilling(chunk, of->store);
    if (first) arena_give(of, first + words, usable - words);
    return first;
}

double *arena_take(arena *from, int64_t words)
{
    hole *best = NULL;
    FOR_ITEMS(hole, one, &from->holes)
        if (one->words >= words && (!best || one->words < best->words)) best = one;
    if (failed()) return NULL;
    if (!best) return from_new_chunk(from, words);
    double *taken = best->first;
    *best = (hole){taken + words, best->words - words};
    if (!best->words) remove_hole(&from->holes, best);
    return taken;
}

void arena_absorb(arena *into, arena *other)
{
    buffer *room = list_extend(&into->chunks, other->chunks.count, sizeof *room);
    if (!room || !other->chunks.count) return;
    memcpy(room, other->chunks.items, other->chunks.count * sizeof *room);
    FOR_ITEMS(const hole, one, &other->holes) arena_give(into, one->first, one->words);
    other->chunks.count = other->holes.count = 0;
}

void arena_free(arena *of)
{
    FOR_ITEMS(buffer, chunk, &of->chunks) buffer_free(chunk);
    list_free(&of->chunks);
    list_free(&of->holes);
}
