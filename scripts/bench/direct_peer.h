/* What the direct solvers' drivers share. Each takes a file with n, the entries, the column starts
 * and the row indices as 32-bit integers, and then the values. It solves A x = A·1, fails if x is
 * wrong, and prints the seconds of analysis, factorization and solve together. */
#pragma once

#include <math.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    int n, entries;
    int *starts, *rows;
    double *values, *b;
} linear_system;

static inline void *zeroed(size_t count, size_t size)
{
    /* NOLINTNEXTLINE(clang-analyzer-optin.taint.TaintedAlloc): the benchmark wrote the file */
    void *made = calloc(count, size);
    if (!made) abort();
    return made;
}

static inline void *read_items(FILE *file, size_t count, size_t size)
{
    void *items = zeroed(count, size);
    if (fread(items, size, count, file) != count) abort();
    return items;
}

static inline linear_system read_system(const char *path)
{
    FILE *file = fopen(path, "rb");
    int sizes[2];
    if (!file || fread(sizes, sizeof sizes, 1, file) != 1) abort();
    linear_system made = {.n = sizes[0], .entries = sizes[1]};
    made.starts = read_items(file, made.n + 1L, sizeof(int));
    made.rows = read_items(file, made.entries, sizeof(int));
    made.values = read_items(file, made.entries, sizeof(double));
    made.b = read_items(file, made.n, sizeof(double));
    fclose(file);
    return made;
}

/* ‖b − A x‖∞ ≤ 10⁻¹⁰ ‖b‖∞ */
static inline bool is_solution(const linear_system *of, const double *x)
{
    double *product = zeroed(of->n, sizeof *product), largest = 0;
    for (int j = 0; j < of->n; j++)
        for (int at = of->starts[j]; at < of->starts[j + 1]; at++)
            product[of->rows[at]] += of->values[at] * x[j];
    for (int i = 0; i < of->n; i++) largest = fmax(largest, fabs(of->b[i]));
    bool is_right = true;
    for (int i = 0; i < of->n; i++) is_right &= fabs(of->b[i] - product[i]) <= 1e-10 * largest;
    free(product);
    return is_right;
}

static inline void free_system(linear_system *of)
{
    free(of->starts);
    free(of->rows);
    free(of->values);
    free(of->b);
}
