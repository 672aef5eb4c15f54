/* The float32 product where two of the sizes are small, as in a network's layers. There, packing
 * both operands would cost more than the arithmetic. */
#pragma once

#include "core/buffer.h"
#include "gemm/product.h"

bool gemm_is_thin(const gemm_product *product);

/* With alpha 1 and beta 0. B's last row must be as long as its stride. */
void gemm_thin(const gemm_product *product, buffer *workspace);
