/* What the operators of one formula share while they run, and keep for its next run. */
#pragma once

#include "fusion/blocks.h"

typedef struct {
    context *run;
    holding *held; /* [nodes] */
    block_crew crew;
    list kept_matrices;

    /* Optional, on one rank: a product or a fold that starts from this array, and takes it over. */
    const node *accumulating;
    buffer accumulator;

    int64_t words_received;
    int64_t working_bytes; /* the most that the running operator has held for itself */
} workshop;

static inline holding *holding_of(const workshop *in, const node *x) { return &in->held[x->id]; }

/* A sparse input, and its transpose. Their column maps, and the transpose itself, are kept while
 * the input has the same revision. The second is collective. */
void hold_input_matrix(workshop *in, const node *input);
void hold_transposed_input(workshop *in, const node *transposed);

/* Of all that is kept. */
int64_t workshop_bytes(const workshop *of);
void workshop_free(workshop *of);
