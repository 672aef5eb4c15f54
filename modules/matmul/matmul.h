/* C = alpha op(A) op(B) + beta C over all ranks. README.md gives the algorithms. */
#pragma once

#include "data/context.h"
#include "data/dense.h"
#include "matmul/plan.h"

enum { PHASE_REDISTRIBUTE, PHASE_COMMUNICATE, PHASE_MULTIPLY };

/* An array as a matrix, in any layout. An array with one axis is stored as a column. */
typedef struct {
    dense *array;
    bool is_transposed;
} matrix;

typedef struct {
    int64_t sizes[AXES];
    double alpha, beta;
    matrix a, b, c; /* c has no array if beta is 0 */
    matrix result;  /* described, with no layout or data yet; a vector may be transposed */
    bool uses_blas;
} matmul_problem;

/* The most that any rank received. */
typedef struct {
    int64_t moved, redistributed;
} matmul_words;

/* Collective. Each rank of the plan's grid ends with one box of the result. */
matmul_words matmul(const matmul_problem *problem, const matmul_plan *plan, context *run);
