/* A product of arrays, before it is cut over the ranks. */
#pragma once

#include "data/dense.h"
#include "matmul/plan.h"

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
