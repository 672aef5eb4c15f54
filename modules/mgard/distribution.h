/* Which rank takes which of a field's blocks. */
#pragma once

#include "codec/blocks.h"
#include "data/dense.h"

_Static_assert(MOST_AXES == CODEC_AXES, "further axes must be folded into the codec's");

/* For a plan: the most nodes that one of so many ranks takes. */
int64_t most_nodes_held(shape whole, int ranks);

/* For a plan: a rank's copy of its blocks, where they have to be brought to it. */
double gathered_bytes(const dense *field, int ranks);

/* Each rank takes a run of the given blocks, in C order, and so holds a few large boxes. */
int boxes_of_rank(box blocks, int rank, box boxes[MOST_RANGE_BOXES]);
layout layout_of_blocks(const block_cut *cut);

/* A part of an array of which this rank holds boxes, on the device. One box must contain it. */
lattice lattice_of_part(const layout *held, void *data, element_type type, box part,
                        const int axes[CODEC_AXES]);
