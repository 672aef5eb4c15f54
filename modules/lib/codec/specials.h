/* A block's special values: NaN, infinities, the fill, zeros that are kept, and what the quantizer
 * cannot hold. They are stored as a mask, and their bits through zstd, on the host. */
#pragma once

#include "codec/bits.h"
#include "codec/lattice.h"

/* Returns how many there are. */
int64_t put_specials(bit_writer *to, lattice field, grid nodes, scale by);
void put_no_specials(bit_writer *to);

/* Returns how many there are. If any, `values` becomes the block, with some ordinary value on the
 * other nodes. */
int64_t get_specials(bit_reader *from, element_type type, grid nodes, buffer *values);
