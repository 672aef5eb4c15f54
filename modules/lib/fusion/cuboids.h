/* FuseME's fused operator: a tree of stages whose root's space is cut into a cuboid for each rank.
 * The other stages inherit the cut. A rank takes its cuboid in rounds that fit its memory. */
#pragma once

#include "fusion/stage.h"

/* A stored array as the root's space reaches it. Along each of its axes, index i of the space's
 * `axis` needs those from step i + low to step i + high. */
typedef struct {
    node *node;
    int64_t axis[MOST_AXES], step[MOST_AXES], low[MOST_AXES], high[MOST_AXES];
} leaf;

box leaf_box(const leaf *of, box space);

typedef struct {
    int ranks;
    int64_t memory_limit; /* 0 if there is none */
    bool fuses;
    bool polls_often; /* since messages are on their way, and move only then */
} fusion_settings;

typedef struct {
    stage *root;
    list leaves;
    int stage_count;
    fusion_settings settings;
    int64_t grid[MOST_AXES];                 /* ranks; the last axis varies fastest */
    double cost, words_moved, working_bytes; /* of a rank, if the leaves lie flat */
} fused_operator;

/* With the cheapest cut. It may mark further nodes as stored, as stage_of() does. */
bool fused_operator_of(fused_operator *made, node *root, bool *is_stored, fusion_settings settings);
void fused_operator_free(fused_operator *of);

/* Empty for a rank beyond the grid. */
box cuboid_of_rank(const fused_operator *of, int64_t rank);

/* The ranks that share each result, and which of them a rank is. */
int64_t count_sharers(const fused_operator *of);
int64_t position_among_sharers(const fused_operator *of, int64_t rank);

/* Cuts a cuboid's sizes down to a round's. */
void choose_round(const fused_operator *of, int64_t sizes[MOST_AXES]);

/* For choose_block(). */
double most_block_words(const fused_operator *of);

/* Whether arrays stay on the host, and pass through the device a round at a time. */
static inline bool streams(const fusion_settings *of)
{
    return of->memory_limit && !device_is_host();
}
