/* ReLU and its derivative, after a layer's product. They cost nothing while C is in registers. */
#pragma once

#include "gemm/product.h"

typedef struct {
    int64_t rectifies;  /* negative entries become 0 */
    const float *gates; /* optional, laid out as C: an entry is kept where its gate is positive */
} layer_ending;

#define NO_ENDING ((layer_ending){0})

/* As a pass of its own, on a C that is already in memory. */
void apply_ending(const gemm_product *product, layer_ending ending);
