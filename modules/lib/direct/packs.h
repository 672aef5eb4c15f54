/* Right-hand sides are solved one at a time, or a pack of them side by side. A whole vector has a
 * pack for each row. Kernels are included once for each PACK. */
#pragma once

#include "core/kernel.h"

enum { PACK_WIDTH = VECTOR_BYTES / sizeof(double) * 2 };
typedef double single_pack;
typedef double wide_pack __attribute__((vector_size(2 * VECTOR_BYTES), aligned(sizeof(double))));

/* The lanes that share one sum over rows. */
enum { SUM_LANES = LOCKSTEP_LANES > 1 ? 32 : 1 };
