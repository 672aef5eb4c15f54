/* Solves with the mass matrix of a coarse axis, which is tridiagonal, by Thomas's algorithm. */
#pragma once

#include "codec/levels.h"

/* An array as lines along one axis. */
typedef struct {
    int64_t outer, inner;
    axis_weights axis;
    const double *weights;
} lines;

/* z = M⁻¹z on each line. It may use the workspace. */
void solve_mass(lines of, double *z, buffer *workspace);
