/* The pattern of L + U itself, spread by rows. */
#pragma once

#include "symbolic/search.h"

/* Collective. `entries` is how many it will have, over all ranks. */
void build_filled_pattern(search *of, int64_t entries, sparse *made);
