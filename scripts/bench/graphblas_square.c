/* graphblas_square FILE REPEATS: the least over its methods of GraphBLAS's median seconds for A A,
 * with sorted rows, and the entries. FILE holds n, the entries, the starts and the indices as
 * 64-bit integers, and then the values. */
#include <GraphBLAS.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

static void *read_words(FILE *file, size_t count)
{
    /* NOLINTNEXTLINE(clang-analyzer-optin.taint.TaintedAlloc): the benchmark wrote the file */
    void *words = malloc(8 * count);
    if (!file || !words || fread(words, 8, count, file) != count) exit(1);
    return words;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int count, char **words)
{
    enum { MOST_REPEATS = 100 };
    if (count != 3) return 2;
    const int repeats = atoi(words[2]);
    if (repeats < 1 || repeats > MOST_REPEATS) return 2;
    FILE *file = fopen(words[1], "rb");
    GrB_Index *sizes = read_words(file, 2), n = sizes[0], entries = sizes[1];
    GrB_Index *starts = read_words(file, n + 1), *indices = read_words(file, entries);
    double *values = read_words(file, entries);
    fclose(file);
    free(sizes);

    GrB_init(GrB_NONBLOCKING);
    GrB_Matrix a = NULL;
    GrB_Matrix_new(&a, GrB_FP64, n, n);
    GxB_Matrix_pack_CSR(a, &starts, &indices, (void **)&values, 8 * (n + 1), 8 * entries,
                        8 * entries, false, false, NULL);
    const GrB_Desc_Value methods[] = {GxB_DEFAULT, GxB_AxB_GUSTAVSON, GxB_AxB_HASH};
    double best = 1e300, seconds[MOST_REPEATS];
    for (int method = 0; method < 3; method++) {
        GrB_Descriptor how = NULL;
        GrB_Descriptor_new(&how);
        GrB_Descriptor_set(how, GxB_AxB_METHOD, methods[method]);
        GrB_Descriptor_set(how, GxB_SORT, 1);
        for (int i = 0; i < repeats; i++) {
            const double start = omp_get_wtime();
            GrB_Matrix square = NULL;
            GrB_Matrix_new(&square, GrB_FP64, n, n);
            if (GrB_mxm(square, NULL, NULL, GrB_PLUS_TIMES_SEMIRING_FP64, a, a, how) != GrB_SUCCESS)
                return 1;
            GrB_Matrix_wait(square, GrB_MATERIALIZE);
            seconds[i] = omp_get_wtime() - start;
            GrB_Matrix_nvals(&entries, square);
            GrB_Matrix_free(&square);
        }
        qsort(seconds, repeats, sizeof *seconds, compare);
        if (seconds[repeats / 2] < best) best = seconds[repeats / 2];
        GrB_Descriptor_free(&how);
    }
    printf("%.9g %lu\n", best, entries);
    return 0;
}
