/* Row i of L holds the vertices that i reaches by a path through lower ones, and column i of U
 * holds the same in the transposed graph. So one search serves both sides of the diagonal. */
#pragma once

#include "ordering/graph.h"

typedef enum { LOWER, UPPER, SIDES } side;

/* A block is the consecutive vertices that share a word, as sources or as targets. */
enum { BLOCK = 64 };

/* Edges from a source to a target, in lists. A source is known by its place in its block. */
typedef struct {
    buffer starts;  /* int32_t [lists + 1] */
    buffer targets; /* int32_t [edges] */
    buffer sources; /* uint8_t [edges] */
} edge_lists;

typedef struct {
    const int32_t *starts, *targets;
    const uint8_t *sources;
} edge_view;

edge_view edges_on(void *(*borrow)(buffer *, buffer_access), edge_lists *lists);
void edge_lists_free(edge_lists *lists);

typedef struct {
    int64_t n, blocks;
    edge_lists entries[SIDES]; /* a list a vertex: its edges to lower vertices */
    buffer farthest;           /* int32_t [n][SIDES]: its highest target, or itself */
    buffer first_blocks;       /* int32_t [blocks]: the lowest that an entry of the block reaches */
} triangles;

triangles triangles_of(const graph *b);
void triangles_free(triangles *of);
