/* An incomplete factor (I + L) D (I + U) of each diagonal block of a scaled matrix. U has the
 * pattern of L^T, and for Cholesky its values too.
 *
 * A node is one row or, where neighbouring rows have much the same pattern, WIDE_NODE rows. An
 * entry joins two nodes and is a dense square, stored by columns; there is no fill outside those.
 *
 * A block is a tile. Its nodes are grouped in levels that depend only on earlier levels, and the
 * nodes of a level are its lanes. A node's position is its place in the order of the levels. No
 * level reaches out of its window of consecutive nodes, so a window's positions are its nodes. */
#pragma once

#include "core/kernel.h"
#include "data/sparse.h"

enum { WIDE_NODE = 4, WIDE_ENTRY = WIDE_NODE * WIDE_NODE, USUAL_LEVEL_LANES = 64 };

typedef struct {
    int64_t node_rows, nodes, blocks, window;
    int64_t is_narrow; /* the entries of L and U are single numbers in float32 */
} factor_shape;

/* Where the mirror of an entry of U lies in L. A single number takes no more room, and replaces it.
 */
typedef union {
    int64_t entry;
    double value;
} mirror;

/* Compressed rows, by position; columns are nodes, and rise. */
typedef struct {
    buffer starts;  /* int64_t [nodes + 1] */
    buffer columns; /* int32_t [entries] */
    buffer entries; /* of L: double [entries][node_rows][node_rows]; of U: mirror [entries] */
} triangle;

typedef struct {
    factor_shape shape;
    buffer order;        /* int32_t [nodes]: the node at each position */
    buffer level_limits; /* int32_t [nodes]: at either end of a level, its other end */
    triangle lower, upper;
    buffer inverse_pivots; /* double [nodes][node_rows][node_rows], by node */
} incomplete_factor;

void incomplete_factor_free(incomplete_factor *of);

typedef struct {
    int64_t *starts;
    int32_t *columns;
    union {
        double *values;
        mirror *mirrors;
        float *narrow;
    };
} triangle_view;

typedef struct {
    factor_shape shape;
    int32_t *order, *level_limits;
    triangle_view lower, upper;
    double *inverse_pivots;
} factor_view;

factor_view factor_on_device(incomplete_factor *of);

static inline range nodes_of_block(factor_shape of, int64_t block)
{
    return share_of(of.nodes, block, of.blocks);
}

/* The first position after the level that starts at `first`, and that of the one ending at `end`.
 */
static inline int64_t level_end(const factor_view *f, int64_t first)
{
    return f->level_limits[first] + 1;
}
static inline int64_t level_start(const factor_view *f, int64_t end)
{
    return f->level_limits[end - 1];
}
