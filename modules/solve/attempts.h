/* Runs the methods that were chosen for a matrix, until one succeeds. */
#pragma once

#include "solve/choice.h"
#include "solve/kept_factors.h"

/* What `solve` keeps in a loop. */
typedef struct {
    kept_system iterative;
    kept_factors direct;
    buffer empty_rows;
    attempt_list choices;
    uint64_t keys;    /* a digest of those that they were chosen for */
    int next;         /* among those: the one that ran last */
    bool has_skipped; /* this run has not started with the first */
    bool is_settled;  /* moving on has been tried, and has failed */
    bool was_slow;    /* so that the next choice is worth building, if the matrix is used again */
} kept_solve;

/* Collective. */
void solve_with_matrix(step *self, kept_solve *kept);
void kept_solve_free(kept_solve *of);
