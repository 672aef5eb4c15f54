/* The factors' numbers, in chunks. On a GPU the oldest go to the host when the device is full. */
#pragma once

#include "core/buffer.h"

typedef struct {
    list chunks; /* of buffer */
    int64_t chunk_words;
    int64_t spilled;                    /* so many of the first are on the host alone */
    double device_bytes, device_budget; /* of the others */
} factor_store;

typedef struct {
    int64_t chunk, offset;
} store_place;

/* What is left of a chunk, for one thread. */
typedef struct {
    store_place place;
    double *next;
    int64_t left;
} store_cursor;

/* For any thread. The memory is on the device, and stays there through the next call. */
double *store_take(factor_store *from, store_cursor *cursor, int64_t words, store_place *place);

/* Borrows a new buffer on the device, and spills the store if that is what it takes. */
void *on_device_by_spilling(buffer *data, factor_store *store);

/* For chunks that were filled on the host: all go to the device if they fit, and else none. */
void store_move_to_device(factor_store *of);

/* Moves all chunks to the host. */
void store_spill(factor_store *of);

static inline buffer *store_chunk(const factor_store *of, int64_t chunk)
{
    return (buffer *)of->chunks.items + chunk;
}

void factor_store_free(factor_store *of);
