/* Works through a rank's blocks. One block is many small kernels, which neither many cores nor a
 * GPU can share well. So where there are blocks enough, each thread of a CPU takes its own, and a
 * GPU takes a batch of them in each launch. */
#pragma once

#include "data/operation.h"
#include "mgard/distribution.h"

typedef struct {
    /* May be NULL, and must not communicate. The workspace is its thread's own, and starts as
     * zeros. */
    void (*work)(void *job, void *workspace, const block *batch, int64_t count);
    void (*free_workspace)(void *workspace);
    size_t workspace_size;

    /* Optional, and collective: around each turn, with this rank's run of blocks in it. */
    void (*before_turn)(void *job, range turn), (*after_turn)(void *job, range turn);
    int64_t blocks_a_turn; /* the same on all ranks; 0 leaves it to the pool */
} block_task;

typedef struct {
    int at_once; /* blocks */
    double each; /* the bytes to reserve on a GPU for a block's workspace, or 0 */
} block_pool;

/* For workspaces of so many bytes a block: the pool that fits in the memory now free, and what a
 * step's plan adds for it. */
block_pool pool_for(const dense *field, double each);
void plan_pool(step *self, const dense *field, double each);

/* Collective. Takes this rank's run of a box of blocks, until the end, a stop or a failure on any
 * rank. Of several failures it keeps that of the first block. */
void work_through_blocks(const block_cut *cut, box blocks, block_pool taken, block_task task,
                         void *job, context *run);
