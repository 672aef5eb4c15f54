/* A bound relative to each value is an absolute one on the logarithm of its magnitude.
 *
 * The power here is 2ⁿ·(1 + (2f + f²)/3) for y = n + f. It follows 2^y within 0.4%, has no kinks,
 * and needs only arithmetic that every target rounds alike. */
#pragma once

#include "codec/bits.h"
#include "codec/lattice.h"

/* Above the greatest slope of the power's natural logarithm, 1/√2; and above any |y|. */
#define STEEPEST_POWER 0.7072
#define WIDEST_LOGARITHM 1100.0

/* The logarithms of a block in C order, with NaN for its special nodes. Appends the signs. */
buffer take_logarithms(bit_writer *signs, lattice field, grid nodes, scale by);

/* The scale on which they are coded, and the one that then rounds their powers to the field's. */
static inline scale scale_of_logarithms(scale by)
{
    return (scale){0, by.step, -WIDEST_LOGARITHM, WIDEST_LOGARITHM, NAN};
}

static inline scale scale_of_powers(scale by)
{
    scale made = by;
    made.step = 1;
    return made;
}

/* From logarithms in units of the step, and the signs, to float64 values in C order. */
buffer take_powers(bit_reader *signs, lattice logarithms, grid nodes, double step);
