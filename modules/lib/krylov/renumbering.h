/* The solver's own numbering of the unknowns, and its own shares of them. */
#pragma once

#include "sparse/column_map.h"

typedef enum { REORDER_AUTO, REORDER_ALWAYS, REORDER_NEVER } reorder_choice;

/* Row i of a result is the row of its operand that entry i of `picks` names. */
typedef struct {
    sparse picks;
    column_map map;
} row_move;

typedef struct {
    bool is_active;    /* else the solver takes the rows as they are given */
    bool is_reordered; /* else only the ranks' shares differ, so as to hold whole nodes */
    row_move there, back;
    sparse matrix;
} renumbering;

/* Collective, for a zeroed one. */
bool renumbering_build(renumbering *made, sparse *given, reorder_choice choice, int64_t node_rows);
void renumbering_free(renumbering *of);

/* Collective, and for an active one. Each rank's rows of `width` reals, on the device. */
buffer move_rows(row_move *by, const double *rows, int64_t width);

/* For a plan: what a rank needs if the matrix has to be renumbered. */
double renumbering_bytes(const sparse *matrix, int ranks);
