/* Chains in a checkpoint, from which any ranks can go on. Both are collective. */
#pragma once

#include "data/record.h"
#include "monte_carlo/chains.h"

void save_chains(chain_set *of, record *to);
void restore_chains(chain_set *of, record *from);

/* Collective. Every rank gets the visits of all chains to each N, up to the largest that has any.
 */
list whole_histogram(chain_set *of);
