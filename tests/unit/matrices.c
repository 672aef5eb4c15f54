#include "matrices.h"

#include "unit.h"

#include <math.h>

void add_edge(assembly *build, int64_t i, int64_t j, double weight, double *y)
{
    if (comm_rank() == 0) {
        assembly_add(build, greatest(i, j), least(i, j), -weight);
        assembly_add(build, i, i, weight);
        assembly_add(build, j, j, weight);
    }
    y[i] += weight * (sin((double)i) - sin((double)j));
    y[j] += weight * (sin((double)j) - sin((double)i));
}

sparse mixed_matrix(int64_t n, bool scattered, double *y)
{
    uint64_t seed = 500;
    sparse matrix = {n, n};
    SCOPED(assembly) build = assembly_of(&matrix, 1);
    for (int64_t i = 0; i < n; i++) {
        const double reaction = 0.01;
        if (comm_rank() == 0) assembly_add(&build, i, i, reaction);
        y[i] += reaction * sin((double)i);
        const int64_t far = draw(&seed, n), neighbours[] = {i - 1, i - 37, far, n / 3};
        for (int k = 0; k < (scattered ? 4 : 2); k++)
            if (neighbours[k] >= 0 && neighbours[k] != i)
                add_edge(&build, i, neighbours[k], 2 + draw_real(&seed), y);
    }
    assert_true(assembly_exchange(&build) && assembly_finish(&build));
    return matrix;
}
