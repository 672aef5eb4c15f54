/* OpenBLAS on the host, and on a GPU the vendor's library if it can be opened. */
#pragma once

#include "core/text.h"
#include "gemm/product.h"

const char *blas_name(void);                 /* NULL if this device has none */
bool blas_is_outrun(const int64_t sizes[3]); /* by the portable kernel */

/* Before gemm_blas(), with the host memory that is still to be allocated. Returns why the
 * library cannot start, or nothing. */
phrase blas_start(double other_bytes);
void gemm_blas(const gemm_product *product);
