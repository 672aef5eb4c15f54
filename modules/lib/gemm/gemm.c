#include "gemm/gemm.h"

gemm_kernel gemm_kernel_for(bool uses_blas, const int64_t sizes[3], element_type type)
{
    if (uses_blas) return (gemm_kernel){true};
    const size_t size = element_size(type);
    gemm_kernel made = {.packed = buffer_of(gemm_packed_words(sizes, (int64_t)size), size)};
    on_device(&made.packed, WRITE);
    return made;
}

void gemm_kernel_free(gemm_kernel *of) { FREE_BUFFERS(&of->packed, &of->targets); }

void gemm_multiply(gemm_kernel *with, gemm_product product)
{
    /* As in BLAS, operands that count for nothing are not read, so their NaNs do not spread. */
    if (product.alpha == 0) product.k = 0;
    if (failed() || !product.m || !product.n || (!product.k && product.beta == 1)) return;
    if (with->uses_blas)
        gemm_blas(&product);
    else
        gemm_portable(&product, on_device(&with->packed, WRITE));
}

void gemm_subtract(gemm_kernel *with, const gemm_update *update)
{
    if (failed() || !update->n || !update->k || !update->target_count) return;
    if (!with->uses_blas) {
        gemm_portable_subtract(update, &with->packed, &with->targets);
        return;
    }
    FOR_ALL(one, update->targets, update->target_count)
        gemm_multiply(with, (gemm_product){FLOAT64,
                                           one->rows,
                                           update->n - one->from,
                                           update->k,
                                           -1,
                                           1,
                                           {update->a + one->first_row, update->a_stride, true},
                                           {update->b + one->from, update->b_stride},
                                           one->first,
                                           one->stride});
}
