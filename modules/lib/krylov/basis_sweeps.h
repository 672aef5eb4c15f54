/* The passes over GMRES's basis. Inner products are of unscaled vectors, and each leaves its sums
 * as [vector][stretch]. */
#pragma once

#include "krylov/sweeps.h"

/* So many tiles of rows are taken through all of the basis at once, and stay in the cache. */
enum { STRETCH_TILES = 4 };

static inline int64_t stretches_of(const vectors *v) { return divide_up(v->tiles, STRETCH_TILES); }

/* Each of the basis's vectors times w. */
void project_on_basis(vectors v, vector_block basis, const double *w, double *sums);

/* The vector after the basis becomes weights[count] w + the sum of weights[i] basis[i]. The sums
 * are its products with the basis, and then with itself. */
void extend_basis(vectors v, vector_block basis, const double *w, const double *weights,
                  double *sums);

/* sum += the sum of weights[i] basis[i] */
void add_combination(vectors v, vector_block basis, const double *weights, double *sum);
