/* openblas_gemm M N K float32|float64: prints the seconds of one threaded multiply, and fails if
 * its corner is wrong. Its memory has been touched, and its threads started, beforehand. */
#include <cblas.h>
#include <math.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *filled(size_t count, bool single)
{
    void *data = malloc(count * (single ? sizeof(float) : sizeof(double)));
    for (size_t i = 0; data && i < count; i++) {
        if (single)
            ((float *)data)[i] = (float)(i % 1021) / 1021;
        else
            ((double *)data)[i] = (double)(i % 1021) / 1021;
    }
    return data;
}

static double element(bool single, const void *data, size_t i)
{
    return single ? ((const float *)data)[i] : ((const double *)data)[i];
}

static void multiply(bool single, int m, int n, int k, const void *a, const void *b, void *c)
{
    if (single)
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a, k, b, n, 0, c, n);
    else
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a, k, b, n, 0, c, n);
}

int main(int count, char **words)
{
    if (count != 5) return 2;
    MPI_Init(NULL, NULL);
    const int m = atoi(words[1]), n = atoi(words[2]), k = atoi(words[3]);
    const bool single = strcmp(words[4], "float32") == 0;
    void *a = filled((size_t)m * k, single), *b = filled((size_t)k * n, single);
    void *c = filled((size_t)m * n, single);
    multiply(single, m / 8, n, k / 8, a, b, c);
    const double start = MPI_Wtime();
    multiply(single, m, n, k, a, b, c);
    printf("%.6f\n", MPI_Wtime() - start);
    double corner = 0;
    for (size_t i = 0; i < (size_t)k; i++)
        corner += element(single, a, (size_t)(m - 1) * k + i) * element(single, b, (i + 1) * n - 1);
    const bool right = fabs(element(single, c, (size_t)m * n - 1) - corner) <= 1e-3 * corner;
    free(a);
    free(b);
    free(c);
    MPI_Finalize();
    return !right;
}
