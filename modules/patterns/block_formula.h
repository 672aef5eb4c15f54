/* A formula over whole arrays, evaluated a block of items at a time, so that its result is never
 * stored. */
#pragma once

#include "formula/program.h"
#include "pattern/pattern.h"

typedef struct {
    node *root;
    program program;
    box own;
    struct block_source *sources;
    evaluator evaluator;
    buffer block;
} block_formula;

/* Collective. Computes whatever of it is not elementwise. */
void compile_block_formula(block_formula *made, pattern *in, node *root);
void block_formula_free(block_formula *of);

/* Collective. Fetches what this rank's rows need, where rank r has those from starts[r] on. */
void fetch_rows(block_formula *of, const int64_t *starts);

/* Then a block takes no work and no memory. */
bool is_stored_as_it_is(const block_formula *of);

/* Some of the flat indices of this rank's rows, as words on the device. They last until the next
 * call. */
const word *evaluate_block(block_formula *of, range elements);
