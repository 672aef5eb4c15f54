/* The order of a block's passes, which the encoder chooses from a first look at it. */
#pragma once

#include "codec/bits.h"
#include "codec/lattice.h"

/* A block has fewer than 2²² nodes, and each axis may add a pass by rounding up. */
enum { MOST_PASSES = 32 };

/* From the finest pass to the coarsest. */
typedef struct {
    int count;
    int axes[MOST_PASSES];
    int64_t spacings[MOST_PASSES][CODEC_AXES], slopes[MOST_PASSES][CODEC_AXES];
} schedule;

schedule choose_schedule(lattice field, grid nodes, scale by, bool is_hasty);
void put_schedule(bit_writer *to, const schedule *of, grid nodes);
schedule get_schedule(bit_reader *from, grid nodes);
