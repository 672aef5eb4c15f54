/* all_pairs N: the seconds that a plain vectorized loop takes for softened gravity among N bodies.
 * It reads their positions from x.raw, and writes their forces to forces.raw, each as 3 x N. */
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **words)
{
    enum { MOST_BODIES = 1 << 16 };
    static double positions[3 * MOST_BODIES], forces[3 * MOST_BODIES];
    const size_t n = count == 2 ? strtoul(words[1], NULL, 10) : 0;
    FILE *file = n && n <= MOST_BODIES ? fopen("x.raw", "rb") : NULL;
    if (!file) return 2;
    const size_t read = fread(positions, sizeof(double), 3 * n, file);
    if (fclose(file) || read != 3 * n) return 1;
    const double *x = positions, *y = x + n, *z = y + n;

    const double start = omp_get_wtime();
#pragma omp parallel for
    for (size_t i = 0; i < n; i++) {
        double fx = 0, fy = 0, fz = 0;
#pragma omp simd reduction(+ : fx, fy, fz)
        for (size_t j = 0; j < n; j++) {
            const double dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
            const double squared = dx * dx + dy * dy + dz * dz + 0.01,
                         weight = 1 / (squared * sqrt(squared));
            fx += dx * weight, fy += dy * weight, fz += dz * weight;
        }
        forces[i] = fx, forces[n + i] = fy, forces[2 * n + i] = fz;
    }
    printf("%.9g\n", omp_get_wtime() - start);

    file = fopen("forces.raw", "wb");
    if (!file) return 1;
    const size_t written = fwrite(forces, sizeof(double), 3 * n, file);
    return fclose(file) || written != 3 * n;
}
