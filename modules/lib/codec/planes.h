/* Bit planes of one level's coefficients. Plane p holds the bit of weight 2^p of each magnitude,
 * and the sign of those whose first bit it is. */
#pragma once

#include "codec/bits.h"
#include "codec/levels.h"

enum { LOWEST_PLANE = -16, HIGHEST_PLANE = 60 };

/* The lowest plane above all of the level's bits. */
int plane_above(const grid_levels *of, const double *pyramid, int index);

/* `symbols` has room for the level. A decoder's pyramid holds the planes above this one. */
void encode_plane(bit_writer *to, const grid_levels *of, const double *pyramid, int index,
                  int plane, uint64_t *symbols);
void decode_plane(bit_reader *from, const grid_levels *of, double *pyramid, int index, int plane,
                  uint64_t *symbols);

/* The coefficients as the planes from this one up tell them. The pyramids may be the same. */
void estimate_level(const grid_levels *of, const double *pyramid, int index, int plane,
                    double *estimates);
