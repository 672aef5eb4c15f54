/* Chen's condensed static buffer: a slot for each edge that comes in, laid out once, in which lanes
 * combine messages with no lock. A slot holds where its message is to be read, and not the message.
 *
 * A vertex has a column of slots, and a hub several. The columns are sorted by depth, and those of
 * lanes that run in step are interleaved. */
#pragma once

#include "core/real_bits.h"
#include "data/sparse.h"

typedef struct {
    int64_t stride;        /* from a slot to the next of its column */
    buffer first_columns;  /* int64_t [vertices + 1] */
    buffer columns, slots; /* slot_column, by depth; int32_t */
    buffer partial;        /* a word for each column, in the order of the vertices */
} static_buffer;

/* From each own vertex's edges in. A slot gets its sender's place, or else the edge's number. */
static_buffer static_buffer_of(sparse_view edges_in, bool holds_edges);
void static_buffer_free(static_buffer *of);

/* Each vertex's sum does not depend on the ranks. */
void pull_sums(static_buffer *of, const double *messages, double *sums);

/* Under min and max, messages go by their ranks: the least wins, and NaN is less than all. */
static inline int64_t rank_of_message(double x, double sign)
{
    return x == x ? order_of_real(sign * x) : INT64_MIN;
}

static inline double message_of_rank(int64_t rank, double sign)
{
    return rank == INT64_MIN ? __builtin_nan("") : sign * real_of_order(rank);
}

/* That of infinity, which is as good as none. */
#define NO_MESSAGE 0x7FF0000000000000L

/* A vertex stops at the best rank that was sent. With `values`, one that is no worse is left out.
 */
void pull_least(static_buffer *of, const int64_t *ranks, int64_t best, const double *values,
                double sign, double *messages);
