/* all_pairs N: the seconds that a plain vectorized loop takes for softened gravity among N bodies.
 * It reads their positions from x.raw, and writes their forces to forces.raw, each as 3 x N. */
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **words)
{
    enum { MOST_BODIES = 1 << 16 };
    static double x[3][MOST_BODIES], forces[3][MOST_BODIES];
    const size_t n = count == 2 ? strtoul(words[1], NULL, 10) : 0;
    FILE *file = n && n <= MOST_BODIES ? fopen("x.raw", "rb") : NULL;
    if (!file) return 2;
    size_t done = 0;
    for (int axis = 0; axis < 3 && done == axis * n; axis++) done += fread(x[axis], 8, n, file);
    fclose(file);

    const double start = omp_get_wtime();
#pragma omp parallel for
    for (size_t i = 0; i < n; i++) {
        double fx = 0, fy = 0, fz = 0;
#pragma omp simd reduction(+ : fx, fy, fz)
        for (size_t j = 0; j < n; j++) {
            const double dx = x[0][j] - x[0][i], dy = x[1][j] - x[1][i], dz = x[2][j] - x[2][i];
            const double squared = dx * dx + dy * dy + dz * dz + 0.01,
                         weight = 1 / (squared * sqrt(squared));
            fx += dx * weight, fy += dy * weight, fz += dz * weight;
        }
        forces[0][i] = fx, forces[1][i] = fy, forces[2][i] = fz;
    }
    printf("%.9g\n", omp_get_wtime() - start);

    file = fopen("forces.raw", "wb");
    if (!file) return 1;
    for (int axis = 0; axis < 3; axis++) done += fwrite(forces[axis], 8, n, file);
    return fclose(file) || done != 6 * n;
}
