/* C = alpha op(A) op(B) + beta C, on device memory in C order. */
#pragma once

#include "core/element.h"

typedef struct {
    const void *data;
    int64_t stride; /* elements from one stored row to the next */
    bool is_transposed;
} gemm_operand;

/* Over the last two, alpha is 1, and beta says only whether C takes part. No BLAS has those. */
typedef enum { PLUS_TIMES, MIN_PLUS, MAX_PLUS } semiring;

/* With beta 0, C is not read. */
typedef struct {
    element_type type;
    int64_t m, n, k;
    double alpha, beta;
    gemm_operand a, b;
    void *c;
    int64_t c_stride;
    semiring semiring;
} gemm_product;

/* Columns of a target start at a multiple of this. */
enum { GEMM_ALIGNMENT = 24 };

/* Some rows of C, with memory of their own. */
typedef struct {
    double *first; /* element (0, from) */
    int64_t stride, rows;
    int64_t first_row; /* which of C's is its first */
    int64_t from;      /* the columns before this are left out */
    int64_t diagonal;  /* row i may be left as it is before column diagonal + i */
} gemm_target;

/* C -= Aᵀ B in float64, where A and B have k rows, and B has n columns. */
typedef struct {
    int64_t n, k;
    const double *a, *b;
    int64_t a_stride, b_stride;
    const gemm_target *targets; /* on the host */
    int64_t target_count;
} gemm_update;
