/* The product as a target kernel. */
#pragma once

#include "core/buffer.h"
#include "gemm/product.h"

/* What a multiply of at most m x n x k packs its operands into. A BLAS needs about as much. */
int64_t gemm_packed_words(const int64_t sizes[3], int64_t word_bytes);

void gemm_portable(const gemm_product *product, void *packed);

/* The buffers are workspaces, which grow as they must. */
void gemm_portable_subtract(const gemm_update *update, buffer *packed, buffer *table);
