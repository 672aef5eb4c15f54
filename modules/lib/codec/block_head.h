/* The start of a block's stream, which both of its coders share. */
#pragma once

#include "codec/block_codec.h"

typedef struct {
    block_method method;
    scale by;
    bool has_patches; /* their count follows the body, even if it is 0 */
} block_head;

void put_block_head(bit_writer *to, block_head head, element_type type, const block *which);

/* Fails unless the stream is of this type and shape. */
block_head get_block_head(bit_reader *from, element_type type, const block *which);
