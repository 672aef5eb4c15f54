#include "gemm/ending.h"

#include "core/kernel.h"

void apply_ending(const gemm_product *product, layer_ending ending)
{
    const int64_t m = product->m, n = product->n, stride = product->c_stride;
    const int64_t rectifies = ending.rectifies;
    const float *gates = ending.gates;
    float *c = product->c;
    FOR_NARROW_TILES(i, rectifies || gates ? m : 0, n) {
        float *row = c + i * stride;
        FOR_LANES(j, rectifies ? n : 0) row[j] = row[j] < 0 ? 0 : row[j];
        FOR_LANES(j, gates ? n : 0) row[j] = gates[i * stride + j] > 0 ? row[j] : 0;
    }
}
