/* A field's blocks on the rank that encodes them: all at once, or a turn at a time from its source.
 */
#pragma once

#include "mgard/block_pool.h"

typedef struct {
    dense *field;
    block_cut cut;
    int64_t blocks_a_turn; /* 0 unless it is streamed */
    layout held;
    buffer spare;
    void *data; /* on the device */
    int64_t count;
} field_blocks;

/* Collective. The second gives a streamed field a share of the memory that is free. */
void gather_blocks(field_blocks *of);
void size_turns(field_blocks *of);

/* Of a streamed field, in place of those before. */
void fetch_blocks(field_blocks *of, range blocks);

/* Collective. A streamed field is read through for them. */
extremes extremes_of_field(field_blocks *of, context *run);

/* For a plan: what a rank holds of the field, beside the value itself. */
double held_bytes(const dense *field, int ranks);

void field_blocks_free(field_blocks *of);
