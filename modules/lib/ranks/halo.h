/* The elements of some vectors that this rank needs from other ranks: its ghosts. */
#pragma once

#include "core/buffer.h"
#include "core/vectors.h"
#include "ranks/exchange.h"
#include "ranks/partition.h"

typedef struct {
    int rank;
    range elements;
} halo_neighbour;

typedef struct {
    int64_t ghost_count;
    list receives, sends;      /* of halo_neighbour */
    buffer sent_elements;      /* int32_t */
    buffer outgoing, incoming; /* double [elements][width] */
    int64_t width;             /* the vectors that were last reserved or sent */
    int64_t element_bytes;     /* that the messages are planned for */
    exchange messages;
} halo;

/* Collective. `ghosts` are rising global indices into vectors of this partition. */
bool halo_build(halo *made, const int64_t *ghosts, int64_t count, const partition *owners,
                int64_t most_vectors);
void halo_reserve(halo *of, int64_t most_vectors);
void halo_free(halo *of);

/* Starts to exchange x, or scale * x, in one message a neighbour. These cannot fail. */
void halo_begin(halo *of, vector_block x, const double *scale);

/* Sums that tiles have left on the device, as for tile_total(), and a place on the host for their
 * totals. */
typedef struct {
    const double *of_tiles;
    int64_t tiles, count;
    double *totals;
} pending_sums;

/* Its two halves. The first also totals the sums, in the same launch and copy. */
void halo_pack(halo *of, vector_block x, const double *scale, pending_sums sums);
void halo_send(halo *of);

/* Where a word of some listed rows lies among all rows. A division costs more than the copy. */
static inline int64_t place_in_rows(const int32_t *rows, int64_t width, int64_t word)
{
    return width == 1 ? rows[word] : rows[word / width] * width + word % width;
}

/* As halo_begin(), for rows of 8-byte words, as wide as was last reserved. */
void halo_begin_rows(halo *of, const void *rows);
void halo_advance(halo *of);

/* Waits, and returns the ghosts on the device, as [ghost][vector]. */
const double *halo_end(halo *of);

/* A whole exchange on the device, of elements that are any multiple of 4 bytes up to what was
 * reserved. It cannot fail, and after a failure the pointers may be NULL. */
void halo_fill(halo *of, const void *own, void *ghosts, int64_t element_bytes);

/* Replaces columns that count from `first` by their places in the list that it returns, of the
 * distinct global ones as rising int64_t. All are below `total`. */
list number_ghosts(int32_t *columns, int64_t count, int64_t first, int64_t total);
