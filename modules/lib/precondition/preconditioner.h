/* Builds, applies and frees any preconditioner. */
#pragma once

#include "data/operation.h"
#include "precondition/method.h"

typedef struct {
    const preconditioner_method *method;
    void *built;
} preconditioner;

const preconditioner_method *preconditioner_method_of(preconditioner_kind kind);

/* Collective. The matrix must be scaled as the method wants, and have a positive diagonal. */
void preconditioner_build(preconditioner *made, scaled_matrix *a,
                          const preconditioner_settings *settings);
void preconditioner_free(preconditioner *of);

/* Collective. y = M^-1 x. Where the scaling is all, it does nothing, and y should be x. */
void preconditioner_apply(preconditioner *m, scaled_matrix *a, vector_block x, vector_block y,
                          const int64_t *halt);

/* The keys that choose one, for an operation's table. */
enum { PRECONDITIONER_KEY_COUNT = 3 };
extern const char *const preconditioner_names[];
preconditioner_settings preconditioner_settings_of(const argument keys[PRECONDITIONER_KEY_COUNT]);

#define PRECONDITIONER_KEYS(first)                                                                \
    [first] = {"preconditioner", KEY_CHOICE, "block-jacobi is incomplete Cholesky in each block", \
               "jacobi", .choices = preconditioner_names},                                        \
    [first + 1] = {"degree", KEY_INTEGER, "products with A in the chebyshev preconditioner",      \
                   "4",      .least = 1,  .greatest = 100},                                       \
    [first + 2] = {"block_rows",                                                                  \
                   KEY_INTEGER,                                                                   \
                   "most rows in a block of block-jacobi; by default, one block a core",          \
                   .optional = true,                                                              \
                   .least = 1,                                                                    \
                   .greatest = 2e9}
