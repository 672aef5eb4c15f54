#pragma once

#include "codec/lattice.h"

/* Integers, and packed or rounded data, are multiples of a quantum. If that exceeds the step, they
 * are cheapest to store exactly. Returns whether a sample says so, and then changes the scale. */
bool find_quantum(lattice field, grid nodes, scale *by);
