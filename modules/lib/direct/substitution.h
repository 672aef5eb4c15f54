/* The triangular solves. */
#pragma once

#include "direct/solve_plan.h"
#include "ranks/relay.h"

typedef struct {
    block_factors factors;
    solve_plan plan;
    buffer vectors, middle; /* workspaces */
    relay messages;
} triangular_solver;

typedef struct {
    int64_t width; /* 1 or PACK_WIDTH */
    bool is_transposed;
    bool is_of_scaled; /* solves with the scaled matrix, and not the given one */
} solve_request;

/* Collective. x = A⁻¹ b, for whole vectors. b is on the device. */
void substitute(triangular_solver *with, solve_request request, const double *b, buffer *x);

void triangular_solver_free(triangular_solver *of);
