/* Factors a sparse matrix, by Cholesky or by LU, so that systems with it can be solved. */
#pragma once

#include "direct/refinement.h"

typedef enum { KIND_AUTO, KIND_CHOLESKY, KIND_LU } factor_kind;

/* Ends with NULL. */
extern const char *const factor_kind_names[];

typedef struct {
    factor_kind kind;
    ordering_method ordering;
    const int32_t *order; /* in place of the ordering's; may be NULL */
    int64_t memory_limit; /* 0 for none */
} factor_settings;

/* What serves every matrix of one pattern, with the same ordering. Zeroed, it has nothing yet. */
typedef struct {
    graph pattern;
    assembly_tree tree;
} pattern_analysis;

/* Fronts are counted by their orders: up to 2, up to 4, and so on. */
enum { ORDER_CLASSES = 20 };

typedef struct {
    whole_matrix matrix;
    triangular_solver solver;
    refinement_room room;

    double entries, flops, condition, log_determinant;
    double flops_by_order[ORDER_CLASSES];
    int64_t sign, delayed_pivots;
    double seconds; /* of the numeric phase */
} factorization;

/* Collective. A singular matrix is a failure, and so is one that is not definite, for Cholesky. */
bool factorize(sparse *matrix, const factor_settings *settings, pattern_analysis *kept,
               context *run, factorization *made);

void factorization_free(factorization *of);
void pattern_analysis_free(pattern_analysis *of);
