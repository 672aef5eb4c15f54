/* How the indices [0, total) are shared: each rank has one range, and the ranges follow the ranks.
 */
#pragma once

#include "ranks/comm.h"

typedef struct {
    int64_t total;
    range own;
    int64_t *firsts; /* [ranks + 1]; NULL if the shares are even */
} partition;

partition even_partition(int64_t total);

/* Collective. Each rank says how many it has. */
partition partition_of_counts(int64_t own_count);

partition partition_copy(const partition *of);
void partition_free(partition *of);

range partition_range(const partition *of, int rank);
int partition_owner(const partition *of, int64_t index);
