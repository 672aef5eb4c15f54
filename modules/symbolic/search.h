/* The multi-source search (gSoFa). Groups are independent: they are dealt in turn to the ranks, and
 * on a rank to its slots, each of which is a team with its own workspace. */
#pragma once

#include "data/context.h"
#include "symbolic/sweep.h"

typedef struct {
    triangles entries;
    pruned_graph pruned;
    int64_t slots;
    buffer workspace; /* uint64_t [slots][slot_words] */
    context *run;
} search;

/* The memory that each running group takes. */
int64_t slot_bytes(int64_t n);

/* Collective. Takes over the entries. The workspace stays within the limit, unless that is 0. */
bool search_prepare(search *made, triangles *entries, int64_t memory_limit, context *run);
void search_free(search *of);

sweep_graph search_graph(search *of, side s);

/* Some of the groups: slot t takes first + t · stride, and each `step` after it, below `end`. */
typedef struct {
    int64_t first, stride, step, end;
} group_batch;

/* Collective. Starts from a zeroed batch. False after the last, a failure or a stop. */
bool next_batch(search *of, group_batch *batch);

/* What the analysis needs to know of the factors; each is int32_t [n], whole on every rank. */
typedef struct {
    buffer counts[SIDES]; /* off the diagonal: in each column of L, and in each row of U */
    buffer dense_from;    /* row i of L is full from this column to i, as far as supernodes care */
} factor_counts;

/* Collective. */
void count_factors(search *of, factor_counts *found);
void factor_counts_free(factor_counts *of);
