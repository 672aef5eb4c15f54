/* One rank's dense product, by a BLAS or by the portable kernel. */
#pragma once

#include "core/buffer.h"
#include "gemm/blas.h"
#include "gemm/portable.h"

typedef struct {
    bool uses_blas;
    buffer packed, targets; /* for the portable kernel */
} gemm_kernel;

gemm_kernel gemm_kernel_for(bool uses_blas, const int64_t sizes[3], element_type type);
void gemm_kernel_free(gemm_kernel *of);
void gemm_multiply(gemm_kernel *with, gemm_product product);

/* The kernel finds room for any sizes. It packs B once for all the targets. */
void gemm_subtract(gemm_kernel *with, const gemm_update *update);
