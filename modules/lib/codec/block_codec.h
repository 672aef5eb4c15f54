/* One block's stream: a head, which says all that a decoder needs, and for `refactor` the segments
 * that follow it. FORMAT.md describes it. */
#pragma once

#include "codec/blocks.h"
#include "codec/closed_loop.h"
#include "codec/encoding.h"
#include "codec/progressive.h"

typedef struct {
    closed_loop closed_loop;
    progressive_coder progressive;
} block_codec;

void block_codec_free(void *codec);

/* About what it grows to, on the largest block of a field. */
double codec_bytes(block_method method, bool encodes, shape field);

/* Appends the stream, and returns the bytes of its head. */
int64_t encode_block(block_codec *work, const encoding *how, lattice field, const block *which,
                     bit_writer *to);

/* Some of a block's nodes, as indices along the array's own axes, and how well they are wanted. */
typedef struct {
    int64_t first[CODEC_AXES], counts[CODEC_AXES];
    int coarsen; /* they are every 2^coarsen-th, and perhaps the last */
    error_norm norm;
    double tolerance; /* below 0 for the best that is stored */
} selection;

/* Returns a bound on the error of those nodes, if they are not coarsened. */
double decode_block(block_codec *work, const byte_source *from, range head, const block *which,
                    const selection *wanted, lattice to);
