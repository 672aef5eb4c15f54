/* One rank's C = alpha op(A) op(B) + beta C, on device memory in C order. */
#pragma once

#include "core/buffer.h"
#include "data/dense.h"

typedef struct {
    const void *data;
    int64_t stride; /* elements from one stored row to the next */
    bool is_transposed;
} local_operand;

/* C is contiguous. With beta 0, C is not read. */
typedef struct {
    element_type type;
    int64_t m, n, k;
    double alpha, beta;
    local_operand a, b;
    void *c;
} local_product;

typedef struct {
    bool uses_blas;
    buffer packed; /* for the portable kernel */
} local_multiplier;

/* What a multiply of at most m x n x k packs its operands into. A BLAS needs about as much. */
int64_t packed_words(const int64_t sizes[3], int64_t word_bytes);

local_multiplier local_multiplier_for(bool uses_blas, const int64_t sizes[3], element_type type);
void local_multiplier_free(local_multiplier *of);
void multiply_locally(local_multiplier *with, local_product product);

/* portable.c */
void portable_multiply(const local_product *product, void *packed);

/* blas.c: OpenBLAS on the host, and on a GPU the vendor's library if it can be opened. */
const char *blas_name(void);                 /* NULL if this device has none */
bool blas_is_outrun(const int64_t sizes[3]); /* by the portable kernel */

/* Before blas_multiply(), with the host memory that is still to be allocated. Returns why the
 * library cannot start, or nothing. */
phrase blas_start(double other_bytes);
void blas_multiply(const local_product *product);
