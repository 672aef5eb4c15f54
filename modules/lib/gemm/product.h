/* C = alpha op(A) op(B) + beta C, on device memory in C order. */
#pragma once

#include "core/element.h"

typedef struct {
    const void *data;
    int64_t stride; /* elements from one stored row to the next */
    bool is_transposed;
} gemm_operand;

/* With beta 0, C is not read. */
typedef struct {
    element_type type;
    int64_t m, n, k;
    double alpha, beta;
    gemm_operand a, b;
    void *c;
    int64_t c_stride;
} gemm_product;
