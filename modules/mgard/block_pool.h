/* Works through a rank's blocks. One block is many small kernels with the host's work between them,
 * which neither many cores nor a GPU can share well. So where there are blocks enough, each thread
 * of a pool takes its own, and launches its own kernels. */
#pragma once

#include "data/operation.h"
#include "mgard/distribution.h"

typedef struct {
    /* May be NULL, and must not communicate. The workspace is its thread's own, and starts as
     * zeros. */
    void (*work)(void *job, void *workspace, const block *which);
    void (*free_workspace)(void *workspace);
    size_t workspace_size;

    /* Optional, and collective: around each turn, with this rank's run of blocks in it. */
    void (*before_turn)(void *job, range turn), (*after_turn)(void *job, range turn);
    int64_t blocks_a_turn; /* the same on all ranks; 0 leaves it to the pool */
} block_task;

/* For workspaces that grow to so many bytes each: the threads of a pool that
 * fits in the memory now free, and the workspaces that a step's plan adds for it. */
int pool_threads(const dense *field, double each);
void plan_pool(step *self, const dense *field, double each);

/* Collective. Takes this rank's run of a box of blocks, until the end, a stop or a failure on any
 * rank. Of several failures it keeps that of the first block. */
void work_through_blocks(const block_cut *cut, box blocks, int threads, block_task task, void *job,
                         context *run);
