/* Brings an array to rank 0 a piece at a time, for a file that one rank writes from start to end.
 */
#pragma once

#include "data/context.h"
#include "data/dense.h"

typedef struct {
    dense *array;
    context *run;
    bool by_columns; /* of a matrix, in place of C order */

    range flat;     /* of the piece, in that order; in C order, whole rows if they are short */
    void *elements; /* on rank 0, with NaN for reals that are missing; NULL on the others */
} piece_walk;

/* Collective. False at the end, after a failure, and when the job is to stop. */
bool next_piece(piece_walk *walk);

void piece_walk_free(piece_walk *of);
