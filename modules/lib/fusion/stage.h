/* A fused operator is a tree of stages. Each sweeps a space of up to four axes: it maps, folds or
 * multiplies its sources, which are stored arrays or are made a block at a time by further stages.
 */
#pragma once

#include "fusion/pair_fold.h"
#include "fusion/product_search.h"

enum { MOST_STAGES = 24, PRODUCT_DEPTH_AXIS = 2 };

typedef enum { MAP_STAGE, FOLD_STAGE, PRODUCT_STAGE } stage_kind;

typedef struct {
    node *node;
    view view;            /* from the stage's space */
    struct stage *nested; /* NULL if it is stored, or is positions */
    int leaf;             /* of its operator, if it is stored */
} stage_source;

typedef struct stage {
    stage_kind kind;
    node *node;
    shape space;      /* a product's is m x n x k */
    unsigned reduced; /* a bit an axis */
    int index;        /* in its operator */
    program program;
    product_search search; /* in place of the program, where it applies */
    pair_fold pairs;
    stage_source *sources;
    int source_count;
} stage;

/* Nodes that find no room among the stages, or in a program's slots, are marked as stored. */
stage *stage_of(node *root, bool *is_stored);
void stage_destroy(stage *of);

static inline bool is_leaf(const stage_source *of)
{
    return !of->nested && of->node->kind != POSITIONS;
}

/* The box of its node that a box of its space yields, and the box of its space that it takes. */
box kept_box(const stage *of, box space);
box space_box(const stage *of, box kept);

/* Halves a box's sides until its measure is at most so much, or falls no further. The side that
 * gains most goes first, but long sides are favoured, since thin blocks are slow. */
typedef double box_measure(const void *of, const int64_t sizes[MOST_AXES]);
void shrink_to_fit(int64_t sizes[MOST_AXES], box_measure *measure, const void *of, double most);

/* Cuts a box's sizes down to the blocks in which nested stages are made. The threads have no say,
 * so that sums repeat. With `most_words` of 0, a block is sized for the device's caches. */
void choose_block(const stage *of, int64_t sizes[MOST_AXES], double most_words);

/* A box in blocks. Those with the same results follow one another. */
typedef struct {
    box space;
    int64_t sizes[MOST_AXES], counts[MOST_AXES];
    int order[MOST_AXES];  /* of the axes, from the outermost */
    int64_t kept, reduced; /* blocks */
} blocking;

blocking blocking_by(const stage *of, box space, const int64_t sizes[MOST_AXES]);
box block_at(const blocking *of, int64_t index);

typedef struct {
    double time, words; /* in the units of costs.h; and in all its blocks together */
} stage_cost;

stage_cost cost_of_stage(const stage *of, const int64_t sizes[MOST_AXES], double most_words);
