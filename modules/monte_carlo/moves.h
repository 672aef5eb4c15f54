/* A team walks a chain through many moves within one kernel, and its lanes share each move's
 * energy. */
#pragma once

#include "monte_carlo/chains.h"

/* Until each has made so many in all, which must not pass the end of a block. */
void make_moves(chain_set *of, int64_t until, int64_t block);

/* Of chains that have made no move. Returns a particle that overlaps another, or NO_PARTICLE. */
int64_t measure_energies(chain_set *of);
