/* A bit for each node of a block, through an adaptive coder. It is sequential, on the host. */
#pragma once

#include "codec/bits.h"
#include "codec/lattice.h"

/* A mask is a byte a node, 0 or 1, in C order. */
void put_mask(bit_writer *to, const uint8_t *mask, grid nodes);
buffer get_mask(bit_reader *from, grid nodes);
