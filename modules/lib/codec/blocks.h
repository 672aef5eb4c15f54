/* The cut of an array into independent blocks, which depends only on its shape. */
#pragma once

#include "codec/lattice.h"

typedef struct {
    shape whole;
    int64_t sides[CODEC_AXES]; /* powers of two; the last block along an axis may differ */
    shape counts;
} block_cut;

block_cut cut_of(shape whole);

/* With sides that were stored. False if they are not ones that cut_of() could give. */
bool cut_with(block_cut *made, shape whole, const int64_t *sides);

int64_t longest_side(const block_cut *cut, int axis);

grid largest_grid(shape whole);

/* The blocks that meet a box of nodes, and the nodes of a box of blocks. */
box blocks_meeting(const block_cut *cut, box nodes);
box nodes_of(const block_cut *cut, box blocks);

typedef struct {
    int64_t number; /* in C order, among all blocks */
    box nodes;
    /* The codecs' axis k is the array's axes[k]: axes of size 1 go first, and a long one last. */
    int axes[CODEC_AXES];
    grid grid;
} block;

/* The i-th of a box of blocks, in C order. */
block block_in(const block_cut *cut, box blocks, int64_t i);
