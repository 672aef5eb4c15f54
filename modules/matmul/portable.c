/* The portable multiply, in the manner of Goto and van de Geijn. A slab of k at a time, the
 * operands are packed into strips, and each lane keeps a small block of C in registers through the
 * slab. */
#include "core/kernel.h"
#include "matmul/local.h"

enum {
    SLAB_DEPTH = 256,
    /* A lane's block: 12 vectors of sums, 2 of B and 1 of A fit the 16 registers of AVX2, and come
     * to about 130 registers of a GPU thread. */
    LANE_ROWS = 6,
    LANE_VECTORS = 2,
    /* A tile's lanes, across and down. Neighbours work on neighbouring columns. */
    TILE_SIDE = 16,
};

int64_t packed_words(const int64_t sizes[3], int64_t word_bytes)
{
    const int64_t lane_columns = (int64_t)LANE_VECTORS * VECTOR_BYTES / word_bytes;
    return (round_up(sizes[0], LANE_ROWS) + round_up(sizes[1], lane_columns)) *
           least(sizes[2], SLAB_DEPTH);
}

#define REAL float
#define TYPED(name) name##_float32
#include "matmul/portable_kernels.h"
#undef REAL
#undef TYPED

#define REAL double
#define TYPED(name) name##_float64
#include "matmul/portable_kernels.h"

void portable_multiply(const local_product *product, void *packed)
{
    (product->type == FLOAT32 ? multiply_float32 : multiply_float64)(product, packed);
}
