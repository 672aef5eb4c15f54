#include "direct/factor_store.h"

#include "core/device.h"

static void spill_oldest(factor_store *of)
{
    buffer *chunk = store_chunk(of, of->spilled);
    if (!on_host(chunk, READ)) return;
    const buffer moved = buffer_adopt((void *)&chunk->host, chunk->count, chunk->size);
    buffer_free(chunk);
    *chunk = moved;
    of->device_bytes -= (double)buffer_bytes(chunk);
    of->spilled++;
}

static bool can_spill(const factor_store *of, int64_t kept)
{
    return !device_is_host() && !failed() && of->spilled < of->chunks.count - kept;
}

void store_spill(factor_store *of)
{
    while (can_spill(of, 0)) spill_oldest(of);
}

void store_move_to_device(factor_store *of)
{
    if (failed()) return;
    FOR_ITEMS(buffer, chunk, &of->chunks) on_device(chunk, READ);
    if (device_is_host() || !failed()) return;
    take_failure();
    store_spill(of);
}

/* The last chunks may be in use. */
static void *borrow(buffer *data, factor_store *store, int64_t kept)
{
    while (can_spill(store, kept)) {
        if (on_device(data, WRITE)) break;
        take_failure();
        spill_oldest(store);
        store->device_budget = store->device_bytes;
    }
    return on_device(data, WRITE);
}

void *on_device_by_spilling(buffer *data, factor_store *store) { return borrow(data, store, 2); }

static void add_chunk(factor_store *to, store_cursor *cursor, int64_t words)
{
    buffer made = buffer_of(greatest(words, to->chunk_words), sizeof(double));
    const double bytes = (double)buffer_bytes(&made);
    while (to->device_bytes + bytes > to->device_budget && can_spill(to, 1)) spill_oldest(to);
    double *first = borrow(&made, to, 1);
    buffer *added = first ? list_extend(&to->chunks, 1, sizeof *added) : NULL;
    if (!added) {
        buffer_free(&made);
        return;
    }
    *added = made;
    to->device_bytes += bytes;
    *cursor = (store_cursor){{to->chunks.count - 1}, first, made.count};
}

double *store_take(factor_store *from, store_cursor *cursor, int64_t words, store_place *place)
{
    if (words > cursor->left) {
#pragma omp critical(factor_store)
        add_chunk(from, cursor, words);
    }
    if (failed()) return NULL;
    *place = cursor->place;
    cursor->place.offset += words;
    cursor->left -= words;
    cursor->next += words;
    return cursor->next - words;
}

void factor_store_free(factor_store *of)
{
    FOR_ITEMS(buffer, chunk, &of->chunks) buffer_free(chunk);
    list_free(&of->chunks);
}
