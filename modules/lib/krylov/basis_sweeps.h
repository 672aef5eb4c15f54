/* The passes over GMRES's basis. Inner products are of unscaled vectors, and each pass leaves its
 * sums as [vector][stretch]. */
#pragma once

#include "krylov/sweeps.h"

/* So many tiles of rows are taken through all of the basis at once, and stay in the cache. */
enum { STRETCH_TILES = 4 };

static inline int64_t stretches_of(const vectors *v) { return divide_up(v->tiles, STRETCH_TILES); }

typedef struct {
    /* Each of the basis's vectors times x. */
    void (*project)(vectors v, vector_block basis, const double *x, double *sums);

    /* The vector after the basis becomes weights[count] x + the sum of weights[i] basis[i], and w a
     * copy of it in float64. The sums are its products with the basis, and then with itself. */
    void (*extend)(vectors v, vector_block basis, const double *x, const double *weights,
                   double *sums);

    /* w = the sum of weights[i] basis[i] */
    void (*combine_into_w)(vectors v, vector_block basis, const double *weights);
} basis_sweeps;

/* A vector of float32 lies in the first half of its place. */
extern const basis_sweeps float_basis_sweeps, double_basis_sweeps;
