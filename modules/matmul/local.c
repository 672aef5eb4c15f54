#include "matmul/local.h"

local_multiplier local_multiplier_for(bool uses_blas, const int64_t sizes[3], element_type type)
{
    if (uses_blas) return (local_multiplier){true};
    const size_t size = element_size(type);
    local_multiplier made = {.packed = buffer_of(packed_words(sizes, (int64_t)size), size)};
    on_device(&made.packed, WRITE);
    return made;
}

void local_multiplier_free(local_multiplier *of) { buffer_free(&of->packed); }

void multiply_locally(local_multiplier *with, local_product product)
{
    /* As in BLAS, operands that count for nothing are not read, so their NaNs do not spread. */
    if (product.alpha == 0) product.k = 0;
    if (failed() || !product.m || !product.n || (!product.k && product.beta == 1)) return;
    if (with->uses_blas)
        blas_multiply(&product);
    else
        portable_multiply(&product, on_device(&with->packed, WRITE));
}
