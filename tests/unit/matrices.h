/* Symmetric positive definite matrices, each with y = A sin(i) in full on every rank. */
#pragma once

#include "data/assembly.h"

/* Adds an edge of a weighted graph's Laplacian. */
void add_edge(assembly *build, int64_t i, int64_t j, double weight, double *y);

/* With two bands, and if `scattered` also scattered entries and one full row. */
sparse mixed_matrix(int64_t n, bool scattered, double *y);
