/* The iterations. Each runs a group for one window, or until all its columns have halted. */
#pragma once

#include "krylov/solver.h"

void iterate_conjugate_gradients(solver_group g);

void prepare_gmres(solver_batch *batch);
void iterate_gmres(solver_group g);

void prepare_bicgstab(solver_batch *batch);
void iterate_bicgstab(solver_group g);

/* `fuse` iterations, or as many as let the last column see its limit. */
static inline int64_t window_length(solver_group g)
{
    int64_t left = 0;
    FOR_ALL(s, g.first, g.count)
        left = greatest(left, scalars_on_host(s)->limit - scalars_on_host(s)->iteration);
    return least(least(g.first->settings->fuse, LONGEST_WINDOW) - 1, left) + 1;
}
