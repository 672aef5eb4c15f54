/* A factorization as a value: a record of the type `factors`. */
#pragma once

#include "direct/factorization.h"

#define FACTORS "factors"

/* Several values and steps may share one. */
typedef struct {
    working_form form;
    int users;
    factorization factorization;
} shared_factors;

/* Zeroed, with one user. */
shared_factors *new_shared_factors(void);
void drop_shared_factors(shared_factors *of);

/* For a plan: the record's scalars tell the matrix's size and grid. */
void describe_factors(const sparse *matrix, record *to);

/* The matrix as those describe it. It has no rows if they are damaged. */
sparse matrix_of_factors(const record *factors);

/* Makes the record one more user. */
void hand_over_factors(shared_factors *factors, record *to);

/* Collective. Those of a record, which are loaded from its file if need be. NULL after a failure.
 */
factorization *factors_of(record *from);
