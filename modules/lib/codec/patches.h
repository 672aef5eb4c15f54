/* The few nodes that rounding to their type has carried past the bound. Each is put back exactly,
 * by the distance between its bits and those that were decoded. */
#pragma once

#include "codec/bits.h"
#include "codec/encoding.h"
#include "codec/lattice.h"

/* `decoded` is what restore_nodes() takes, with the scale `back`. */
void put_patches(bit_writer *to, lattice field, lattice decoded, grid nodes, scale back,
                 const encoding *how);
void put_no_patches(bit_writer *to);

/* Reads how many follow. */
int64_t get_patch_count(bit_reader *from, grid nodes);

/* To a block in C order. */
void apply_patches(bit_reader *from, int64_t count, buffer *values);
