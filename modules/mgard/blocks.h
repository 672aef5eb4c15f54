/* The cut of an array into independent blocks, which depends only on its shape. */
#pragma once

#include "mgard/lattice.h"

typedef struct {
    shape whole;
    int64_t sides[MOST_AXES]; /* powers of two; the last block along an axis may differ */
    shape counts;
} block_cut;

block_cut cut_of(shape whole);

/* With sides that were stored. False if they are not ones that cut_of() could give. */
bool cut_with(block_cut *made, shape whole, const int64_t *sides);

int64_t longest_side(const block_cut *cut, int axis);

/* For a plan: the largest block, and the most nodes that one of so many ranks takes. */
grid largest_grid(shape whole);
int64_t most_nodes_held(shape whole, int ranks);

/* For a plan: a rank's copy of its blocks, where they have to be brought to it. */
double gathered_bytes(const dense *field, int ranks);

/* The blocks that meet a box of nodes, and the nodes of a box of blocks. */
box blocks_meeting(const block_cut *cut, box nodes);
box nodes_of(const block_cut *cut, box blocks);

/* Each rank takes a run of the given blocks, in C order, and so holds a few large boxes. */
int boxes_of_rank(box blocks, int rank, box boxes[MOST_RANGE_BOXES]);
layout layout_of_blocks(const block_cut *cut);

typedef struct {
    int64_t number; /* in C order, among all blocks */
    box nodes;
    /* The codecs' axis k is the array's axes[k]: axes of size 1 go first, and a long one last. */
    int axes[MOST_AXES];
    grid grid;
} block;

/* The i-th of a box of blocks, in C order. */
block block_in(const block_cut *cut, box blocks, int64_t i);

/* A part of an array of which this rank holds boxes, on the device. One box must contain it. */
lattice lattice_of_part(const layout *held, void *data, element_type type, box part,
                        const int axes[MOST_AXES]);
