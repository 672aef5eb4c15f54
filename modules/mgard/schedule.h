/* What the encoder learns from a first look at a block: the order of its passes, and whether its
 * values lie on a lattice. */
#pragma once

#include "mgard/bits.h"
#include "mgard/lattice.h"

/* A block has fewer than 2²² nodes, and each axis may add a pass by rounding up. */
enum { MOST_PASSES = 32 };

/* From the finest pass to the coarsest. */
typedef struct {
    int count;
    int axes[MOST_PASSES];
    int64_t spacings[MOST_PASSES][MOST_AXES], slopes[MOST_PASSES][MOST_AXES];
} schedule;

schedule choose_schedule(lattice field, grid nodes, scale by);
void put_schedule(bit_writer *to, const schedule *of, grid nodes);
schedule get_schedule(bit_reader *from, grid nodes);

/* Integers, and packed or rounded data, are multiples of a quantum. If that exceeds the step, they
 * are cheapest to store exactly. Returns whether a sample says so, and then changes the scale. */
bool find_quantum(lattice field, grid nodes, scale *by);
