/* Runs a tree of stages on a box of its space, on one rank, a block at a time. */
#pragma once

#include "fusion/fetch.h"
#include "fusion/stage.h"

/* The host threads that make blocks side by side, with their memory. Kept from one use to the next.
 */
typedef struct {
    struct block_worker *workers;
    int count;
} block_crew;

void block_crew_free(block_crew *of);
int64_t block_crew_bytes(const block_crew *of);

/* NULL if there is no memory. */
evaluator *crew_evaluator(block_crew *of);

/* By the indices of the stage's node. */
typedef struct {
    array_window window;
    int64_t plane;    /* from places to the values found there */
    bool accumulates; /* it holds the results for earlier parts of the reduced axes */
} stage_target;

/* The leaves must cover what the box needs. `most_words` is as for choose_block(). */
void run_stages(block_crew *crew, stage *root, box space, const fetch *leaves, stage_target target,
                double most_words);
