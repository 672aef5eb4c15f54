/* One pass of the closed-loop coder doubles the nodes along one axis.
 *
 * The grid is split by parity, along that axis and the others, into phases that are each stored as
 * a padded array of one shape. The first half of the phases is the coarser grid. Each of the rest
 * is predicted from all before it, and its neighbours then lie at fixed offsets in memory. */
#pragma once

#include "codec/lattice.h"

typedef struct {
    int64_t axis;
    grid fine, padded;
    int64_t spacings[CODEC_AXES]; /* of its nodes, in the block's */
    int64_t reaches[CODEC_AXES], halos[CODEC_AXES], strides[CODEC_AXES];
    int64_t phase_bits[CODEC_AXES]; /* an axis's bit in a phase's number; 0 if it is not split */
    int64_t slopes[CODEC_AXES];     /* a halo continues this many halves of the slope at the edge */
    int64_t phases, phase_size;
} pass;

pass pass_of(grid block, const int64_t spacings[CODEC_AXES], int axis);

static inline int64_t phase_length(const pass *of, int64_t phase, int axis)
{
    const int64_t n = of->fine.sizes[axis];
    return of->phase_bits[axis] ? (n + !(phase & of->phase_bits[axis])) / 2 : n;
}

grid phase_grid(const pass *of, int64_t phase);

/* The offset of a phase's first node. */
int64_t phase_origin(const pass *of, int64_t phase);

/* The whole fine grid, in a pass's storage. */
lattice pass_lattice(const pass *of, void *data, element_type type);

/* A group is the mirror images of one offset, in pairs of opposites, which share one weight. */
enum {
    MOST_GROUPS = 24,
    MOST_NEAR_GROUPS = 10,
    MOST_GROUP_PAIRS = 4,
    MOST_PAIRS = MOST_GROUPS * MOST_GROUP_PAIRS
};

typedef struct {
    int32_t one, other;
} offset_pair;

typedef struct {
    int32_t groups, near_groups;
    int32_t starts[MOST_GROUPS + 2];
    offset_pair pairs[MOST_PAIRS];
} neighbourhood;

/* The groups that lie in earlier phases: the two nodes along the pass's axis, then the nearest. */
neighbourhood neighbourhood_of(const pass *of, int64_t phase);
