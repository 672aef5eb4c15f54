/* The kernels of a cycle. Their vectors' elements are single numbers, or packs that hold one number
 * of each of several right-hand sides. */
#pragma once

#include "multigrid/cycle_matrix.h"

enum { PACK_BYTES = 32, MOST_DENSE_ROWS = 300 };

/* y = product (M x) + weights[0] terms[0] + weights[1] terms[1]. The terms are both given or both
 * NULL, and y may be one. */
typedef struct {
    double product, weights[2];
    const void *terms[2];
} cycle_blend;

typedef struct {
    int64_t element_bytes, width;

    /* Up to `width` vectors, to and from one of elements. */
    void (*load)(vector_block from, int64_t rows, void *to);
    void (*store)(const void *from, int64_t rows, vector_block to);

    /* x has its ghosts. */
    void (*multiply)(cycle_matrix *m, const void *x, cycle_blend mix, void *y);

    /* y = M x, for a matrix that is stored by columns. */
    void (*multiply_dense)(const double *m, int64_t rows, const void *x, void *y);
} cycle_kernels;

extern const cycle_kernels float_kernels, double_kernels, float_pack_kernels, double_pack_kernels;

/* Collective, and cannot fail. Fetches the ghosts of x, and multiplies. */
static inline void cycle_multiply(const cycle_kernels *by, cycle_matrix *m, void *x,
                                  cycle_blend mix, void *y)
{
    halo_fill(&m->ghosts, x, (char *)x + m->first_ghost * by->element_bytes,
              m->node_width * by->element_bytes);
    by->multiply(m, x, mix, y);
}
