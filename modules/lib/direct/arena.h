/* Device memory for fronts, which come and go too often to ask the system for each. It is for one
 * thread. Sizes are multiples of a cache line, and any part of what was taken can be given back. */
#pragma once

#include "direct/factor_store.h"

enum { LINE_WORDS = 8 };

typedef struct {
    factor_store *store; /* which makes way */
    int64_t chunk_words;
    list chunks, holes;
} arena;

double *arena_take(arena *from, int64_t words);
void arena_give(arena *to, double *first, int64_t words);

/* Takes over all the other's memory, with what has been taken from it. */
void arena_absorb(arena *into, arena *other);

void arena_free(arena *of);
