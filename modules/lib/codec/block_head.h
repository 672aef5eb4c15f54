/* The start of a block's stream, which both of its coders share. */
#pragma once

#include "codec/block_codec.h"

void put_block_head(bit_writer *to, block_method method, element_type type, const block *which,
                    scale by);

/* Fails unless the stream is of this type and shape. */
block_method get_block_head(bit_reader *from, element_type type, const block *which, scale *by);

/* Larger integers are not exact in float64. */
static inline double largest_ordinary(element_type type)
{
    return type == FLOAT32 ? __FLT_MAX__ : type == FLOAT64 ? __DBL_MAX__ : 0x1p53 - 1;
}
