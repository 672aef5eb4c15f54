/* The float32 product where two of the sizes are small, as in a network's layers. There, packing
 * both operands would cost more than the arithmetic. */
#pragma once

#include "core/buffer.h"
#include "gemm/ending.h"

bool gemm_is_thin(const gemm_product *product);

enum { THIN_OVERREAD = 16 };

/* With alpha 1 and beta 0. Where B's stride has room for that, it reads each of its rows up to the
 * next multiple of THIN_OVERREAD. */
void gemm_thin(const gemm_product *product, layer_ending ending, buffer *workspace);
