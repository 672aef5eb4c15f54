/* Large blocks that were freed, kept for the next request of their size. A loop asks for the same
 * sizes in every pass, and fresh memory is dear: a CPU faults each page in, and a GPU stalls. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    void (*free_block)(void *memory);
    bool are_kept;
    struct {
        void *memory;
        size_t bytes;
    } blocks[64]; /* the oldest first */
    int count;
    size_t bytes, most_in_use;
} spares;

/* A block of at least `bytes`, and at most `excess` more. If there is none, it gives NULL and frees
 * old ones, so that all memory stays within 5/4 of the most that was ever in use. */
void *spares_take(spares *from, size_t bytes, size_t excess, size_t in_use);

/* Keeps a block, or frees it. */
void spares_give(spares *to, void *memory, size_t bytes);

void spares_clear(spares *of);

/* Starts or ends the keeping. */
void spares_keep(spares *of, bool are_kept);
