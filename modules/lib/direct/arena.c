#include "direct/arena.h"

#include "core/error.h"
#include "core/holes.h"

#include <string.h>

static int64_t bytes_of(int64_t words) { return words * (int64_t)sizeof(double); }

void arena_give(arena *to, double *first, int64_t words)
{
    add_hole(&to->holes, first, bytes_of(words));
}

/* Delayed pivots can make each front larger than all before it, which no chunk would ever serve. */
static void release_idle_chunks(arena *of)
{
    buffer *chunks = of->chunks.items;
    for (int64_t i = of->chunks.count - 1; i >= 0; i--) {
        const double *first = on_device(&chunks[i], UPDATE);
        if (!take_whole_hole(&of->holes, first, bytes_of(chunks[i].count - LINE_WORDS))) continue;
        buffer_free(&chunks[i]);
        chunks[i] = chunks[--of->chunks.count];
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
    if (failed()) return NULL;
    double *taken = take_from_holes(&from->holes, bytes_of(words));
    return taken ? taken : from_new_chunk(from, words);
}

void arena_absorb(arena *into, arena *other)
{
    buffer *room = list_extend(&into->chunks, other->chunks.count, sizeof *room);
    if (!room || !other->chunks.count) return;
    memcpy(room, other->chunks.items, other->chunks.count * sizeof *room);
    FOR_ITEMS(const hole, one, &other->holes) add_hole(&into->holes, one->first, one->bytes);
    other->chunks.count = other->holes.count = 0;
}

void arena_free(arena *of)
{
    FOR_ITEMS(buffer, chunk, &of->chunks) buffer_free(chunk);
    list_free(&of->chunks);
    list_free(&of->holes);
}
