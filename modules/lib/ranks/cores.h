/* How the ranks of a node divide its cores. */
#pragma once

typedef struct {
    int node_rank, node_ranks; /* this rank among those of its node */
    int threads;
} core_share;

/* Collective. A core that several ranks may run on is divided among them. OMP_NUM_THREADS, if set,
 * has the last word. Warns where cores are left idle or oversubscribed. */
core_share share_cores(void);
